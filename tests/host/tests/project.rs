//! Builds `../project` as a user would, with flags, features, a build script and dependencies.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn copy(from: &Path, to: &Path, gpustd: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to, gpustd);
            continue;
        }
        let relocate = |line: &str| match line.starts_with("gpustd = ") {
            true => format!("gpustd = {{ path = {gpustd:?} }}\n"),
            false => line.to_owned(),
        };
        let text = fs::read_to_string(from).unwrap();
        fs::write(
            to,
            String::from_iter(text.split_inclusive('\n').map(relocate)),
        )
        .unwrap();
    }
}

struct Project {
    folder: PathBuf,
    variables: BTreeMap<&'static str, &'static str>,
}

impl Project {
    fn new() -> Self {
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a project");
        copy(&here.join("project"), &folder, &here.join("../../gpustd"));
        fs::copy(
            here.join("../../examples/host/Cargo.lock"),
            folder.join("Cargo.lock"),
        )
        .unwrap();
        Self {
            folder,
            variables: [("PROJECT_VARIABLE", "one"), ("GPUSTD_ARCH", "")].into(),
        }
    }

    fn run(&self, program: &str) -> Output {
        Command::new(env!("CARGO"))
            .args(["run", "--features", "own,library/loud", "--bin", program])
            .current_dir(&self.folder)
            .env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"))
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TARGET_DIR", self.folder.join("target"))
            .env("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1ffrom_flags")
            .envs(&self.variables)
            .output()
            .unwrap()
    }

    /// What the main program prints, and whether cargo compiled anything first.
    fn printed(&self) -> (String, bool) {
        let output = self.run("project");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{errors}");
        (
            String::from_utf8(output.stdout).unwrap(),
            errors.contains("Compiling"),
        )
    }

    fn errors(&self, program: &str) -> String {
        let output = self.run(program);
        assert!(!output.status.success(), "{program} was built");
        String::from_utf8(output.stderr).unwrap()
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.folder.join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// One test, as each step starts from the build before it.
#[test]
fn the_device_sees_what_the_host_does_and_follows_edits() {
    let mut project = Project::new();
    let (printed, _) = project.printed();
    for line in [
        "script=true flags=true own=true",
        "library script=false flags=true loud=true checked=true factor=2",
        r#"project set "It's\ntwo lines" src/main.rs"#,
        "len=100 watched=true",
    ] {
        assert_has(&printed, &format!("host: {line}\n"));
        assert_has(&printed, &format!("device: {line}\n"));
    }
    assert_has(&printed, "edition 1, first, one\n");
    assert_eq!(printed.matches("the library's kernel").count(), 2);
    assert_has(
        &printed,
        "2 kernels are called `report`: library::report, project::report",
    );
    assert_eq!(project.printed(), (printed, false));

    project.edit("src/on_gpu.rs", "edition 1", "edition 2");
    assert_has(&project.printed().0, "edition 2, first, one\n");
    project.edit("src/word.txt", "first", "second");
    assert_has(&project.printed().0, "edition 2, second, one\n");
    project.variables.insert("PROJECT_VARIABLE", "two");
    assert_has(&project.printed().0, "edition 2, second, two\n");

    // Only a build that starts again can fail.
    project.variables.insert("GPUSTD_ARCH", "sm_90");
    project.variables.insert("GPUSTD_PTXAS", "/no/such/ptxas");
    assert_has(&project.errors("project"), "/no/such/ptxas");
    project.variables.insert("GPUSTD_ARCH", "");

    let errors = project.errors("host_constant");
    assert_has(&errors, "this crate is for the host");
    assert_has(&errors, "host_constant.rs:3: use host_only::*;");
    let errors = project.errors("mistake");
    assert_eq!(errors.matches("mismatched types").count(), 1, "{errors}");
    assert!(!errors.contains("kernels were checked"), "{errors}");
}
