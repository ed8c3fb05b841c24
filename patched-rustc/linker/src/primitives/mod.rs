//! The functions that are written in LLVM's IR: those that both devices share, and each one's own.

pub const COMMON: &str = include_str!("common.ll");
pub const GPU: &str = include_str!("gpu.ll");
pub const CPU: &str = include_str!("cpu.ll");

/// Whether each device defines this function for itself.
pub fn is_primitive(name: &str) -> bool {
    GPU.lines()
        .any(|line| line.starts_with("define") && line.contains(&format!("@{name}(")))
}
