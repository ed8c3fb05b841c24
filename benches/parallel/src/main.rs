//! The cases that time `par`'s algorithms. Built natively, it is the baseline of `group_by`.

mod allocator;
#[path = "../../measure.rs"]
mod measure;

use gpustd::par;
use measure::{Case, repeat, time};

/// `baselines/algorithms.cuh` makes the same numbers.
fn number(index: usize) -> u32 {
    let bits: u64 = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}

fn sum(count: usize, value: impl Fn(usize) -> u64 + Sync) -> u64 {
    par::reduce(0..count, value, u64::wrapping_add).unwrap_or(0)
}

fn sort(case: &Case) {
    repeat(case.count, || {
        let mut numbers: Vec<u32> = par::map(0..case.count, number);
        let taken = time(|| par::radix_sort(&mut numbers));
        let descents = |index: usize| u64::from(numbers[index] > numbers[index + 1]);
        let change = |index: usize| u64::from(numbers[index]).wrapping_sub(number(index).into());
        assert_eq!(
            (sum(case.count - 1, descents), sum(case.count, change)),
            (0, 0)
        );
        taken
    });
}

fn scan(case: &Case) {
    repeat(case.count, || {
        let mut sums: Vec<u32> = par::map(0..case.count, number);
        let taken = time(|| par::scan(&mut sums, |&sum, &next| sum.wrapping_add(next)));
        let before = |index: usize| index.checked_sub(1).map_or(0, |index| sums[index]);
        let is_wrong = |index: usize| before(index).wrapping_add(number(index)) != sums[index];
        assert_eq!(sum(case.count, |index| is_wrong(index).into()), 0);
        taken
    });
}

fn filter(case: &Case) {
    let numbers: Vec<u32> = par::map(0..case.count, number);
    let even =
        |index: usize| u64::from(numbers[index]) * u64::from(numbers[index].is_multiple_of(2));
    let expected: u64 = sum(case.count, even);
    repeat(case.count, || {
        let mut kept: Vec<u32> = Vec::new();
        let taken = time(|| kept = par::filter(&numbers, |number| number.is_multiple_of(2)));
        assert_eq!(sum(kept.len(), |index| kept[index].into()), expected);
        taken
    });
}

type Row = (u32, u64);

#[cfg(target_os = "cuda")]
fn totals(rows: &[Row]) -> Vec<Row> {
    par::group_by(rows, |&row| row, |a, b| a + b)
}

#[cfg(not(target_os = "cuda"))]
fn totals(rows: &[Row]) -> Vec<Row> {
    use std::collections::HashMap;

    use rayon::prelude::*;

    let add = |mut table: HashMap<u32, u64>, (key, value): Row| {
        *table.entry(key).or_default() += value;
        table
    };
    // One table for each thread. With more, merging them is most of the work.
    let least: usize = rows.len() / rayon::current_num_threads();
    let tables = rows
        .par_iter()
        .copied()
        .with_min_len(least)
        .fold(HashMap::new, add);
    let table = tables.reduce_with(|left, right| right.into_iter().fold(left, add));
    table.unwrap_or_default().into_iter().collect()
}

/// EACH is the number of keys.
fn group_by(case: &Case) {
    let row = |index: usize| (number(index) % case.each as u32, index as u64 % 1000);
    let rows: Vec<Row> = par::map(0..case.count, row);
    let checksum = |rows: &[Row]| {
        let weighed = |(key, value): Row| u64::from(number(key as usize)).wrapping_mul(value);
        sum(rows.len(), |index| weighed(rows[index]))
    };
    let expected: u64 = checksum(&rows);
    repeat(case.count, || {
        let mut groups: Vec<Row> = Vec::new();
        let taken = time(|| groups = totals(&rows));
        assert!(groups.len() <= case.each && checksum(&groups) == expected);
        taken
    });
}

fn main() {
    let case = Case::from_arguments();
    let run: fn(&Case) = match case.name.as_str() {
        "sort" => sort,
        "scan" => scan,
        "filter" => filter,
        "group_by" => group_by,
        other => panic!("there is no case {other}"),
    };
    run(&case);
}
