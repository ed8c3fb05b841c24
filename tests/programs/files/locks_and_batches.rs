//! File locks, vectored I/O, listings longer than a batch, and errors that std words itself.
use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

fn locks() -> io::Result<()> {
    let (first, second) = (File::create("lock")?, File::open("lock")?);
    first.lock_shared()?;
    println!("{:?} {:?}", second.try_lock(), second.try_lock_shared());
    second.unlock()?;
    first.lock()?;
    let released = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| println!("{:?} {}", second.lock(), released.load(SeqCst)));
        thread::sleep(Duration::from_millis(50));
        released.store(true, SeqCst);
        drop(first);
    });
    Ok(())
}

fn vectored() -> io::Result<()> {
    let mut file = File::create_new("pieces")?;
    let long = vec![b'l'; 10_000];
    for pieces in [
        &[&b""[..], b"one", b"", b"two", &long][..],
        &[b"", b"alone"],
        &[],
        &[&b"x"[..]; 2000],
    ] {
        let slices: Vec<_> = pieces.iter().map(|piece| IoSlice::new(piece)).collect();
        println!("{:?}", file.write_vectored(&slices));
    }
    file.rewind()?;
    let (mut short, mut rest) = ([0; 4], vec![0; 20_000]);
    let mut slices = [
        IoSliceMut::new(&mut []),
        IoSliceMut::new(&mut short),
        IoSliceMut::new(&mut rest),
    ];
    println!(
        "{:?} {short:?} {:?}",
        file.read_vectored(&mut slices),
        &rest[..4]
    );
    Ok(())
}

fn listing() -> io::Result<()> {
    fs::create_dir("many")?;
    for index in 0..600 {
        File::create(format!("many/{index:0>width$}", width = 3 + index % 250))?;
    }
    let mut entries = fs::read_dir("many")?;
    println!("{entries:?}");
    let mut numbers = Vec::new();
    for entry in &mut entries {
        numbers.push(
            entry?
                .file_name()
                .to_str()
                .unwrap()
                .parse::<usize>()
                .unwrap(),
        );
    }
    numbers.sort();
    println!(
        "{} {}",
        numbers.into_iter().eq(0..600),
        entries.next().is_none()
    );

    let removed = fs::read_dir("many")?;
    fs::remove_dir_all("many")?;
    println!("{}", removed.count());
    Ok(())
}

fn worded_errors() -> io::Result<()> {
    for bits in 0..64 {
        let on = |bit: u32| bits >> bit & 1 == 1;
        let mut options = OpenOptions::new();
        options
            .read(on(0))
            .write(on(1))
            .append(on(2))
            .truncate(on(3))
            .create(on(4))
            .create_new(on(5));
        println!("{bits} {:?}", options.open("lock").map(drop));
    }
    println!("{:?} {:?}", File::open("a\0b"), fs::rename("lock", "a\0b"));
    println!(
        "{:?} {:?}",
        fs::copy(".", "copy"),
        fs::copy("absent", "copy")
    );
    println!(
        "{:?} {:?}",
        fs::remove_dir_all("lock"),
        fs::remove_dir_all("absent")
    );
    println!(
        "{:?} {:?}",
        fs::metadata("").map(drop),
        fs::metadata("n".repeat(5000)).map(drop)
    );
    println!("{:?}", File::create("lock")?.set_len(u64::MAX));
    println!("{:?}", File::open("lock")?.seek(io::SeekFrom::Current(-1)));
    Ok(())
}

fn main() -> io::Result<()> {
    locks()?;
    vectored()?;
    listing()?;
    worded_errors()
}
