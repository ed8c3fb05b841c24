//! The programs that compute with numbers.

use rayon::prelude::*;

pub fn random(seed: usize) -> u64 {
    let bits: u64 = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 8
}

/// The pixels of a Julia set, which take from one step to 300.
pub fn fractal(pixels: usize) -> Box<dyn Fn() -> u64> {
    let side: usize = pixels.isqrt();
    let place = move |index: usize| index as f64 / side as f64 * 3.0 - 1.5;
    let steps = move |pixel: usize| {
        let next = |&(x, y): &(f64, f64)| Some((x * x - y * y - 0.8, 2.0 * x * y + 0.156));
        let orbit = std::iter::successors(Some((place(pixel % side), place(pixel / side))), next);
        orbit
            .take(300)
            .take_while(|(x, y)| x * x + y * y < 4.0)
            .count() as u16
    };
    Box::new(move || {
        let picture: Vec<u16> = (0..side * side).into_par_iter().map(steps).collect();
        picture.par_iter().map(|&steps| u64::from(steps)).sum()
    })
}

/// For each point, the nearest of 1,000 stations.
pub fn nearest(points: usize) -> Box<dyn Fn() -> u64> {
    let point = |seed: usize| [0, 16, 32].map(|shift| f32::from((random(seed) >> shift) as u16));
    let stations: Vec<[f32; 3]> = (points..points + 1000).into_par_iter().map(point).collect();
    let points: Vec<[f32; 3]> = (0..points).into_par_iter().map(point).collect();
    Box::new(move || {
        let nearest = |point: &[f32; 3]| {
            let squares = |other: &[f32; 3]| {
                (0..3)
                    .map(|axis| (point[axis] - other[axis]).powi(2))
                    .sum::<f32>()
            };
            let distances = stations.iter().map(squares).enumerate();
            distances
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0, |(station, _)| station as u64)
        };
        points.par_iter().map(nearest).sum()
    })
}

/// Sorts records by a key.
pub fn median(records: usize) -> Box<dyn Fn() -> u64> {
    Box::new(move || {
        let record = |index: usize| (random(index) as u32, index as u32);
        let mut records: Vec<(u32, u32)> = (0..records).into_par_iter().map(record).collect();
        records.par_sort_by_key(|record| record.0);
        records[records.len() / 2].1.into()
    })
}

/// Collects a third of the rows.
pub fn select(rows: usize) -> Box<dyn Fn() -> u64> {
    let rows: Vec<u64> = (0..rows).into_par_iter().map(random).collect();
    Box::new(move || {
        let kept: Vec<u64> = rows
            .par_iter()
            .copied()
            .filter(|row| row % 3 == 0)
            .collect();
        kept[kept.len() / 2] + kept.len() as u64
    })
}
