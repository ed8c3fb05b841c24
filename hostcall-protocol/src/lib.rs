//! The wire format between a device and its host.
