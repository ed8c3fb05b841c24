//! Loads an image on a device and runs it.
