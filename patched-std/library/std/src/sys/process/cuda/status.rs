use crate::fmt;
use crate::num::NonZero;

/// Linux's signals from 1 up, without their `SIG`.
const SIGNAL_NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM \
    STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

/// A wait status as Linux encodes it.
#[derive(PartialEq, Eq, Clone, Copy, Default)]
pub struct ExitStatus(i32);

impl ExitStatus {
    fn low_bits(&self) -> i32 {
        self.0 & 0x7f
    }

    fn high_byte(&self) -> i32 {
        (self.0 >> 8) & 0xff
    }

    pub fn exit_ok(&self) -> Result<(), ExitStatusError> {
        NonZero::new(self.0).map_or(Ok(()), |status| Err(ExitStatusError(status)))
    }

    pub fn code(&self) -> Option<i32> {
        (self.low_bits() == 0).then(|| self.high_byte())
    }

    pub fn signal(&self) -> Option<i32> {
        Some(self.low_bits()).filter(|signal| (1..0x7f).contains(signal))
    }

    pub fn core_dumped(&self) -> bool {
        self.signal().is_some() && self.0 & 0x80 != 0
    }

    pub fn stopped_signal(&self) -> Option<i32> {
        (self.0 & 0xff == 0x7f).then(|| self.high_byte())
    }

    pub fn continued(&self) -> bool {
        self.0 == 0xffff
    }

    pub fn into_raw(&self) -> i32 {
        self.0
    }
}

impl From<i32> for ExitStatus {
    fn from(raw: i32) -> ExitStatus {
        ExitStatus(raw)
    }
}

impl fmt::Debug for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("unix_wait_status").field(&self.0).finish()
    }
}

struct Signal(i32);

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (1..).zip(SIGNAL_NAMES.split(' ')).find(|&(number, _)| number == self.0) {
            Some((number, name)) => write!(f, "{number} (SIG{name})"),
            None => write!(f, "{}", self.0),
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code(), self.signal(), self.stopped_signal()) {
            (Some(code), ..) => write!(f, "exit status: {code}"),
            (_, Some(signal), _) => {
                let dumped = if self.core_dumped() { " (core dumped)" } else { "" };
                write!(f, "signal: {}{dumped}", Signal(signal))
            }
            (.., Some(signal)) => {
                write!(f, "stopped (not terminated) by signal: {}", Signal(signal))
            }
            _ if self.continued() => f.write_str("continued (WIFCONTINUED)"),
            _ => write!(f, "unrecognised wait status: {0} {0:#x}", self.0),
        }
    }
}

#[derive(PartialEq, Eq, Clone, Copy)]
pub struct ExitStatusError(NonZero<i32>);

impl ExitStatusError {
    pub fn code(self) -> Option<NonZero<i32>> {
        ExitStatus(self.0.get()).code().and_then(NonZero::new)
    }
}

impl Into<ExitStatus> for ExitStatusError {
    fn into(self) -> ExitStatus {
        ExitStatus(self.0.get())
    }
}

impl fmt::Debug for ExitStatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&ExitStatus(self.0.get()), f)
    }
}

#[derive(PartialEq, Eq, Clone, Copy)]
pub struct ExitCode(u8);

impl ExitCode {
    pub const SUCCESS: ExitCode = ExitCode(0);
    pub const FAILURE: ExitCode = ExitCode(1);

    #[inline]
    pub fn as_i32(&self) -> i32 {
        self.0.into()
    }
}

impl From<u8> for ExitCode {
    fn from(code: u8) -> ExitCode {
        ExitCode(code)
    }
}

impl fmt::Debug for ExitCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("unix_exit_status").field(&self.0).finish()
    }
}
