fn main() {
    println!("cargo::rustc-check-cfg=cfg(from_script,from_flags)");
    println!("cargo::rustc-cfg=from_script");
    println!("cargo::rustc-env=FROM_SCRIPT=set");
    println!("cargo::rerun-if-changed=build.rs");
}
