//! Host threads that serve a device's calls.
