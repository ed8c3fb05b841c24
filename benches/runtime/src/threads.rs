//! Starting threads and lanes.

use std::thread;

use gpustd::par;

use crate::measure::{Case, repeat, time};

pub fn spawn(case: &Case) {
    repeat(case.each, || {
        time(|| {
            for number in 0..case.each {
                assert_eq!(
                    thread::spawn(move || number + 1).join().ok(),
                    Some(number + 1)
                );
            }
        })
    });
}

pub fn par_call(case: &Case) {
    let mut bytes: Vec<u8> = vec![0; case.count];
    let mut round: usize = 0;
    repeat(case.each, || {
        let elapsed = time(|| {
            for _ in 0..case.each {
                round += 1;
                par::for_each_mut(&mut bytes, move |index, byte| *byte = (index + round) as u8);
            }
        });
        par::for_each(0..case.count, |index| {
            assert!(bytes[index] == (index + round) as u8)
        });
        elapsed
    });
}
