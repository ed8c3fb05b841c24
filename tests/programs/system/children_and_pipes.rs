//! Children's streams, statuses and settings, and anonymous pipes.
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus, Stdio};

fn sh(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

fn streams() -> io::Result<()> {
    // More on each stream than a pipe holds.
    let output = sh("head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 7").output()?;
    println!(
        "{} {} {}",
        output.status,
        output.stdout.len(),
        output.stderr.len()
    );

    let mut first = sh("echo piped along").stdout(Stdio::piped()).spawn()?;
    sh("tr a-z A-Z")
        .stdin(first.stdout.take().unwrap())
        .stdout(File::create("out")?)
        .status()?;
    println!("{:?} {:?}", first.wait(), fs::read_to_string("out"));
    sh("echo stderr to stdout >&2")
        .stderr(io::stdout())
        .status()?;

    let (mut reader, writer) = io::pipe()?;
    sh("echo one; echo two >&2")
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .status()?;
    let mut text = String::new();
    reader.read_to_string(&mut text)?;
    println!("{text:?}");

    let (reader, mut writer) = io::pipe()?;
    drop(reader);
    println!("{:?}", writer.write(b"unread"));
    Ok(())
}

fn statuses() -> io::Result<()> {
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn()?;
    println!("{:?} {:?}", child.try_wait(), child.kill());
    let status = child.wait()?;
    println!(
        "{status} {status:?} {:?} {:?}",
        status.code(),
        status.signal()
    );
    println!("{:?} {:?}", child.try_wait(), child.kill());

    for raw in (0..36).chain([0x8b, 0x100, 0xff00, 0x137f, 0xffff, 0xff]) {
        let status = ExitStatus::from_raw(raw);
        println!(
            "{status} {:?}",
            (
                status.success(),
                status.core_dumped(),
                status.stopped_signal()
            )
        );
    }
    println!("{:?}", ExitCode::from(3));
    let parent = sh("echo $PPID").output()?.stdout;
    println!("{}", parent == format!("{}\n", process::id()).as_bytes());
    Ok(())
}

fn settings() -> io::Result<()> {
    fs::create_dir("inner")?;
    let mut command = sh("echo $0 ${PWD##*/} $SET ${HOME-unset}");
    command
        .arg0("renamed")
        .current_dir("inner")
        .env("SET", "a=b")
        .env_remove("HOME")
        .process_group(0);
    println!("{command:?}\n{:?}", command.output());
    println!(
        "{:?} {:?}",
        command.get_args(),
        command.get_envs().collect::<Vec<_>>()
    );
    let mut command = Command::new("/usr/bin/env");
    command.env_clear().env("EMPTY", "").env("ONLY", "this");
    println!("{command:?}\n{:?}", command.output());

    println!("{:?}", Command::new("./absent").status());
    println!("{:?}", Command::new("./out").status());
    println!("{:?}", sh("true").current_dir("absent").status());
    println!(
        "{:?} {:?}",
        sh("a\0b").status(),
        sh("true").env("A", "\0").status()
    );
    Ok(())
}

fn main() -> io::Result<()> {
    streams()?;
    statuses()?;
    settings()
}
