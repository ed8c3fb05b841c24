//! The device runtime under std.
