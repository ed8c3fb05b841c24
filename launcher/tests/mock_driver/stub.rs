//! The CUDA toolkit's stub, on `LD_LIBRARY_PATH` ahead of the driver.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{FOLDER, compile, run};

const FALLS_BACK: &str = "no NVIDIA GPU was found, so this runs on the cpu device";
const REFUSES: &str = "stubs) out of LD_LIBRARY_PATH";

#[test]
fn a_stub_that_hides_a_gpu_is_named() {
    let stubs: PathBuf = FOLDER.join("stubs");
    fs::create_dir(&stubs).unwrap();
    compile(&["--cfg=stub"], &stubs.join("libcuda.so"));
    let search = env::join_paths([&stubs, &*FOLDER]).unwrap();
    let said = |fault: &str| run(fault, &[("LD_LIBRARY_PATH", search.to_str().unwrap())]).1;

    // Under its own name it hides nothing.
    assert_eq!(said(""), run("", &[]).1);
    let message: String = said("no gpu");
    assert!(message.contains(FALLS_BACK), "{message}");

    // Under the driver's own name it hides the mock too, so only this machine's driver counts.
    symlink("libcuda.so", stubs.join("libcuda.so.1")).unwrap();
    let has_driver: bool = Path::new("/dev/nvidiactl").exists();
    let message: String = said("");
    assert!(
        message.contains(if has_driver { REFUSES } else { FALLS_BACK }),
        "{message}"
    );
}
