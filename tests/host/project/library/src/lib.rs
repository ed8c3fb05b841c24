#[gpustd::kernel]
pub fn report() {
    println!("the library's kernel");
}

pub fn settings() -> String {
    let (script, flags) = (cfg!(from_script), cfg!(from_flags));
    let (loud, checked) = (cfg!(feature = "loud"), cfg!(debug_assertions));
    let factor = base::FACTOR;
    format!("script={script} flags={flags} loud={loud} checked={checked} factor={factor}")
}
