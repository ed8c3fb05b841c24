//@ no-native
//@ stdout: from a kernel: 7
//@ stdout: all done
//! A program on the device launches `#[kernel]`s on its own queue.

use std::thread;

use gpustd::device::{Chunks, Disjoint};
use gpustd::host::{Buffer, Device, Error, Result, Shape};
use gpustd::tile::{Block, Matrix};
use gpustd::{DeviceCopy, kernel, par};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Padded(u8, u128);

#[kernel(instances(<3>, <5>), max_lanes = 64)]
fn step<const FACTOR: u64>(add: Padded, _nothing: (), mut values: Disjoint<u64>) {
    for (_, value) in values.iter_mut() {
        *value = value
            .wrapping_mul(FACTOR)
            .wrapping_add(u64::from(add.0) + add.1 as u64);
    }
}

#[kernel]
fn pick(from: &[u64], index: usize, mut to: Chunks<u64>) {
    to.get_mut().fill(from[index]);
}

#[kernel]
fn say(number: u32) {
    println!("from a kernel: {number}");
    assert!(number == 7, "{}", "not seven".to_owned());
}

#[kernel]
fn square(a: Matrix<f32>, out: Block<f32, 64, 64>) {
    let tile = out.load::<_, 64, 64>(a, 0, 0);
    out.store(&out.product(tile, tile.transposed()));
}

#[kernel(arch = "sm_121a")]
fn elsewhere() {}

/// More launches than the queue holds, each of which needs the one before.
fn chain(launches: u64) -> Result<()> {
    let (mut values, mut expected) = (Buffer::filled(Device::get()?, 1, 100)?, 1_u64);
    for turn in 0..launches {
        let (shape, add) = (Shape::new(1, 32), Padded(1, turn.into()));
        match turn % 2 {
            0 => step::<3>::launch(shape, add, (), &mut values).detach()?,
            _ => step::<5>::launch(shape, add, (), &mut values).detach()?,
        }
        expected = expected
            .wrapping_mul(3 + turn % 2 * 2)
            .wrapping_add(1 + turn);
    }
    assert_eq!(values.to_vec()?, [expected; 100]);
    Ok(())
}

#[track_caller]
fn assert_fails(result: Result<()>, text: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(text), "{message}");
}

fn main() -> Result<()> {
    let (device, one) = (Device::get()?, || Shape::new(1, 1));
    device.stream().synchronize()?;
    chain(600)?;
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| chain(50).unwrap());
        }
    });

    let (from, mut to) = (
        Buffer::from_slice(device, &[4, 5, 6])?,
        Buffer::filled(device, 0, 4)?,
    );
    let bad = pick::launch(one(), &from, 3, (&mut to, 2));
    let (_, mut rest) = to.split_at_mut(1)?;
    pick::launch(one(), &from.view(1..)?, 1, (&mut rest, 2)).wait()?;
    assert_eq!(to.to_vec()?, [0, 6, 6, 0]);
    assert_fails(
        device.stream().synchronize(),
        "the len is 3 but the index is 3",
    );
    device.stream().synchronize()?;
    let Err(Error::Panic(panic)) = bad.wait() else {
        panic!("it did not panic")
    };
    assert_eq!((&*panic.kernel, &*panic.file), ("pick", file!()));

    say::launch(one(), 7).wait()?;
    assert_fails(say::launch(one(), 8).wait(), "not seven");
    assert_fails(
        say::launch(Shape::new(0, 1), 7).detach(),
        "the grid's x is 0",
    );
    assert_fails(
        step::<3>::launch(Shape::new(1, 65), Padded(0, 0), (), &mut to).wait(),
        "`max_lanes` is 64",
    );
    assert_fails(elsewhere::launch(one()).wait(), "it needs sm_121a");
    par::launch(1, 1, |_| {
        assert_fails(say::launch(one(), 7).wait(), "a lane cannot launch")
    })
    .unwrap();

    let a = Buffer::from_slice(device, &[1.0, 2.0, 3.0, 4.0, 0.0, 1.0, 0.0, 1.0])?;
    let mut out = Buffer::unfilled(device, 4)?;
    square::launch(Shape::tiles(), (&a, 2, 4), (&mut out, 2, 2)).wait()?;
    assert_eq!(out.to_vec()?, [30.0, 6.0, 6.0, 2.0]);
    assert_fails(
        square::launch(Shape::tiles(), (&a, 2, 3), (&mut out, 2, 2)).wait(),
        "its buffer has 8",
    );
    println!("all done");
    Ok(())
}
