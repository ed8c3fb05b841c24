//! The .gpu file format.
