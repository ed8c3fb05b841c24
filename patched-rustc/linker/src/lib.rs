//! Turns rustc's bitcode into a .gpu image.
