//! Running an example as its user does, for the examples' tests.

use std::path::Path;
use std::process::Command;

/// Runs it in that folder, and gives its stdout, or its stderr if it fails. `GPUSTD_NN_IMAGE` names an image of it to run
/// instead, on the device.
pub fn run(program: &str, folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let image = std::env::var_os("GPUSTD_NN_IMAGE");
    let mut command = Command::new(if image.is_some() {
        "gpustd-run"
    } else {
        program
    });
    let output = command
        .args(image)
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}

#[track_caller]
pub fn assert_fails(result: Result<String, String>, parts: &[&str]) {
    let message = result.unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
