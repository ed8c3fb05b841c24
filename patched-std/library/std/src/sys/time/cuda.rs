use crate::sys::host::abi::Timespec;
use crate::sys::host::{Op, call};
use crate::time::Duration;
use crate::{fmt, io};

/// Both clocks count from this many seconds before their origin. That gives them the range of
/// Linux's signed seconds with the arithmetic of a `Duration`.
const BIAS: u64 = 1 << 63;

macro_rules! clock {
    ($name:ident) => {
        #[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Duration);

        impl $name {
            pub fn checked_add_duration(&self, other: &Duration) -> Option<$name> {
                self.0.checked_add(*other).map($name)
            }

            pub fn checked_sub_duration(&self, other: &Duration) -> Option<$name> {
                self.0.checked_sub(*other).map($name)
            }

            pub(crate) fn to_timespec(self) -> Timespec {
                Timespec {
                    seconds: (self.0.as_secs() ^ BIAS).cast_signed(),
                    nanoseconds: self.0.subsec_nanos().into(),
                }
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Timespec { seconds, nanoseconds } = self.to_timespec();
                f.debug_struct(stringify!($name))
                    .field("tv_sec", &seconds)
                    .field("tv_nsec", &nanoseconds)
                    .finish()
            }
        }
    };
}

clock!(Instant);
clock!(SystemTime);

impl Instant {
    pub fn now() -> Instant {
        Instant(Duration::from_secs(BIAS).saturating_add(gpustd_libc::time::monotonic()))
    }

    pub fn checked_sub_instant(&self, other: &Instant) -> Option<Duration> {
        self.0.checked_sub(other.0)
    }
}

pub const UNIX_EPOCH: SystemTime = SystemTime(Duration::from_secs(BIAS));

impl SystemTime {
    pub const MAX: SystemTime = SystemTime(Duration::MAX);
    pub const MIN: SystemTime = SystemTime(Duration::ZERO);

    pub(crate) fn from_timespec(time: Timespec) -> io::Result<SystemTime> {
        match time.nanoseconds {
            nanoseconds @ 0..1_000_000_000 => {
                let seconds = time.seconds.cast_unsigned() ^ BIAS;
                Ok(SystemTime(Duration::new(seconds, nanoseconds as u32)))
            }
            _ => Err(io::const_error!(io::ErrorKind::InvalidData, "invalid timestamp")),
        }
    }

    pub fn now() -> SystemTime {
        call(Op::Now, []).record().and_then(Self::from_timespec).expect("failed to read the clock")
    }

    pub fn sub_time(&self, other: &SystemTime) -> Result<Duration, Duration> {
        self.0.checked_sub(other.0).ok_or_else(|| other.0 - self.0)
    }
}
