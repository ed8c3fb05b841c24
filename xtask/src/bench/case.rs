//! What a case of the benchmarks is made of.

pub const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Full,
    Quick,
    Tiny,
}

/// COUNT and EACH, as `benches/measure.rs` describes them.
pub type Size = (u64, u64);

#[derive(Clone, Copy)]
pub enum Unit {
    /// Its name, and the units of work each second that make one.
    Rate(&'static str, f64),
    /// Its name, and the seconds that make one.
    Time(&'static str, f64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// One in the kit that runs on the device.
    Image(&'static str),
    /// One in the kit that runs on the host, and may launch kernels.
    Host(&'static str),
    /// The same, made to take its kernels for sm_80.
    AsSm80(&'static str),
    /// `baselines/main.cu`.
    Cuda,
    /// A script in `baselines`.
    Python(&'static str),
}

/// How a case's programs are run and checked. The first seven print samples, and the others are timed from outside.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// It checks its own result.
    Sampled,
    /// It prints lines from all lanes, which must arrive whole.
    Printing,
    /// It reads a file that is made beforehand.
    Reading,
    /// It writes a file.
    Writing,
    /// Both sides must print the same.
    Checksummed,
    /// Both sides must print nearly the same numbers.
    Approximate,
    /// A neural network, by the name that `bench-nn` has for it.
    Network(&'static str),
    /// It is given a generated log of COUNT bytes and these options, EACH times.
    OnLog(&'static [&'static str], Expected),
    /// It trains to an accuracy of COUNT per cent, EACH times.
    Mnist,
    /// It loads GPT-2 and makes one token, EACH times.
    FirstToken,
    /// Its first run, with these arguments. The driver's cache holds only what the image `after` left there.
    Load {
        arguments: &'static [&'static str],
        after: Option<&'static str>,
        prints: Option<u64>,
    },
}

/// What a program must print for a log.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    /// What the generator printed.
    Totals,
    /// What its own native build prints.
    AsNative,
}

#[derive(Clone, Copy)]
pub enum Target {
    Reported,
    SpeedUp(f64),
    /// A multiple of the baseline's time.
    AtMost(f64),
    /// For a case without a baseline, in its unit.
    Figure(f64),
}

#[derive(Clone, Copy)]
pub struct Baseline(pub &'static str, pub Program);

#[derive(Clone, Copy)]
pub struct Case {
    pub id: &'static str,
    pub unit: Unit,
    pub method: Method,
    pub ours: Program,
    pub baseline: Option<Baseline>,
    pub target: Target,
    /// For each scale.
    pub sizes: [Size; 3],
}

impl Unit {
    pub fn name(self) -> &'static str {
        let (Self::Rate(name, _) | Self::Time(name, _)) = self;
        name
    }

    pub fn figure(self, seconds_each: f64) -> f64 {
        match self {
            Self::Rate(_, work) => 1.0 / seconds_each / work,
            Self::Time(_, seconds) => seconds_each / seconds,
        }
    }

    pub fn speed_up(self, ours: f64, baseline: f64) -> f64 {
        match self {
            Self::Rate(..) => ours / baseline,
            Self::Time(..) => baseline / ours,
        }
    }
}

impl Case {
    pub fn size(&self, scale: Scale) -> Size {
        self.sizes[scale as usize]
    }

    pub fn describe_target(&self) -> String {
        match self.target {
            Target::Reported => "none".to_owned(),
            Target::SpeedUp(ratio) => format!("{ratio}x"),
            Target::AtMost(ratio) => format!("at most {ratio}x the time"),
            Target::Figure(figure) => format!("{figure} {}", self.unit.name()),
        }
    }

    pub fn verdict(&self, ours: f64, baseline: Option<f64>) -> &'static str {
        let speed_up: Option<f64> = baseline.map(|other| self.unit.speed_up(ours, other));
        match (self.target, speed_up) {
            (Target::Figure(figure), _) => met(self.unit.speed_up(ours, figure) >= 1.0),
            (_, None) => "baseline skipped",
            (Target::Reported, _) => "reported",
            (Target::SpeedUp(least), Some(speed_up)) => met(speed_up >= least),
            (Target::AtMost(ratio), Some(speed_up)) => met(speed_up >= 1.0 / ratio),
        }
    }
}

pub fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
