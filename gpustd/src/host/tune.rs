//! Finding a kernel's best block size by timing it.

use std::time::{Duration, Instant};

use super::{Device, Error, Launch, Result, TuningCache};

/// Times a launch at several block sizes, and picks the fastest.
#[derive(Clone, Debug)]
pub struct AutoTuner {
    device: Device,
    candidates: Vec<u32>,
    runs: usize,
    cache: Option<TuningCache>,
}

/// What an [`AutoTuner`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// The fastest block size.
    pub block: u32,
    /// Its median time, from the launch to the end of the wait.
    pub time: Duration,
    /// The median time of each size that could run. It is empty if the answer came from the cache.
    pub timings: Vec<(u32, Duration)>,
}

impl AutoTuner {
    /// Tries the powers of two from 32 to 1024, seven times each, with no cache.
    pub fn new(device: Device) -> Self {
        Self {
            device,
            candidates: vec![32, 64, 128, 256, 512, 1024],
            runs: 7,
            cache: None,
        }
    }

    /// The block sizes to try.
    #[must_use]
    pub fn candidates(self, sizes: impl IntoIterator<Item = u32>) -> Self {
        Self {
            candidates: sizes.into_iter().collect(),
            ..self
        }
    }

    /// How many timed runs each size gets, after one that is not timed.
    #[must_use]
    pub fn runs(self, runs: usize) -> Self {
        Self {
            runs: runs.max(1),
            ..self
        }
    }

    /// Looks results up in this cache, and adds them to it.
    #[must_use]
    pub fn cache(self, cache: TuningCache) -> Self {
        Self {
            cache: Some(cache),
            ..self
        }
    }

    /// Calls `launch` with each block size, several times, so its work must bear repeating. Sizes that
    /// the kernel cannot run with are left out.
    ///
    /// `key` names the work in the cache, along with the device's model and the candidates. Put the
    /// problem's size in it.
    pub fn tune(&self, key: &str, mut launch: impl FnMut(u32) -> Launch) -> Result<Tuning> {
        let key = format!("{} {:?} {key}", self.device.info().name, self.candidates);
        let cached = self.cache.as_ref().and_then(|cache| cache.get(&key));
        if let Some((block, time)) = cached.filter(|(block, _)| self.candidates.contains(block)) {
            return Ok(Tuning {
                block,
                time,
                timings: Vec::new(),
            });
        }
        let mut refusal = Error::InvalidShape("there are no block sizes to try".to_owned());
        let mut samples: Vec<(u32, Vec<Duration>)> = Vec::new();
        for &block in &self.candidates {
            match launch(block).wait() {
                Err(error @ Error::InvalidShape(_)) => refusal = error,
                result => samples.push(result.map(|()| (block, Vec::new()))?),
            }
        }
        // Taking turns spreads a change of the GPU's clock over all the sizes.
        for _ in 0..self.runs {
            for (block, times) in &mut samples {
                let start = Instant::now();
                launch(*block).wait()?;
                times.push(start.elapsed());
            }
        }
        let median = |(block, mut times): (u32, Vec<Duration>)| {
            (block, *times.select_nth_unstable(self.runs / 2).1)
        };
        let timings: Vec<(u32, Duration)> = samples.into_iter().map(median).collect();
        let &(block, time) = timings
            .iter()
            .min_by_key(|(_, time)| *time)
            .ok_or(refusal)?;
        self.cache
            .as_ref()
            .map_or(Ok(()), |cache| cache.insert(&key, block, time))?;
        Ok(Tuning {
            block,
            time,
            timings,
        })
    }
}
