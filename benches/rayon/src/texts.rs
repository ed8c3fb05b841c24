//! The programs that make and read text.

use std::collections::HashMap;

use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;

use crate::numbers::random;

fn order(id: usize) -> String {
    let bits: u64 = random(id);
    let (customer, price) = (bits % 5000, (bits >> 16) as u16 as f64 / 100.0);
    let parts: Vec<u64> = (0..bits >> 40 & 3)
        .map(|part| bits >> (8 * part) & 0xff)
        .collect();
    format!(r#"{{"id":{id},"customer":"c{customer:x}","price":{price:.2},"parts":{parts:?}}}"#)
}

fn orders(count: usize) -> Vec<String> {
    (0..count).into_par_iter().map(order).collect()
}

/// Formats integers, floats and lists.
pub fn format(count: usize) -> Box<dyn Fn() -> u64> {
    Box::new(move || orders(count).par_iter().map(|line| line.len() as u64).sum())
}

/// Counts the lines that match.
pub fn regex(count: usize) -> Box<dyn Fn() -> u64> {
    let lines: Vec<String> = orders(count);
    let pattern = Regex::new(r#""c[a-f][0-9a-f]+","price":[0-9]*7\.[0-9]5"#).expect("a pattern");
    Box::new(move || {
        lines
            .par_iter()
            .filter(|line| pattern.is_match(line))
            .count() as u64
    })
}

/// Parses each line with derived serde.
pub fn json(count: usize) -> Box<dyn Fn() -> u64> {
    #[derive(Deserialize)]
    struct Order {
        customer: String,
        price: f64,
        parts: Vec<u64>,
    }

    let lines: Vec<String> = orders(count);
    let weigh = |line: &String| {
        let order: Order = serde_json::from_str(line).expect("an order");
        order.customer.len() as u64 + order.price as u64 + order.parts.iter().sum::<u64>()
    };
    Box::new(move || lines.par_iter().map(weigh).sum())
}

/// Counts the orders of 5,000 customers, by folding and merging hash maps.
pub fn count(count: usize) -> Box<dyn Fn() -> u64> {
    type Counts<'a> = HashMap<&'a str, u64>;

    fn add<'a>(mut counts: Counts<'a>, (customer, more): (&'a str, u64)) -> Counts<'a> {
        *counts.entry(customer).or_default() += more;
        counts
    }

    let lines: Vec<String> = orders(count);
    Box::new(move || {
        let customers = lines
            .par_iter()
            .filter_map(|line| Some((line.split('"').nth(5)?, 1)));
        let parts = customers.fold(Counts::new, add);
        let counts: Counts<'_> =
            parts.reduce(Counts::new, |left, right| right.into_iter().fold(left, add));
        counts.values().map(|count| count * count).sum()
    })
}
