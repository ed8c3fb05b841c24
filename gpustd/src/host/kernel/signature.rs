//! Checking a launch's arguments against what the image says of its kernel.

use std::ffi::c_void;
use std::ptr;

use super::Kernel;
use crate::host::call::Call;
use crate::host::{Error, Result};
use crate::kernel::signature::{Fingerprints, SAFE, UNSAFE};

pub(super) struct Signature {
    is_safe: bool,
    is_first_version: bool,
    /// Each argument's fingerprint and source text.
    arguments: Vec<(u64, String)>,
}

impl Signature {
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let (is_safe, is_first_version) = match lines.next()? {
            SAFE => (true, false),
            UNSAFE => (false, false),
            "1 safe" => (true, true),
            "1 unsafe" => (false, true),
            _ => return None,
        };
        let argument = |line: &str| {
            let (fingerprint, text) = line.split_once(' ')?;
            Some((u64::from_str_radix(fingerprint, 16).ok()?, text.to_owned()))
        };
        Some(Self {
            is_safe,
            is_first_version,
            arguments: lines.map(argument).collect::<Option<_>>()?,
        })
    }

    fn takes(&self, index: usize, given: Fingerprints) -> bool {
        self.arguments[index].0
            == if self.is_first_version {
                given.first
            } else {
                given.current
            }
    }
}

impl Kernel {
    /// Whether any launch that passes the checks is sound.
    pub fn is_safe(&self) -> bool {
        self.signature
            .as_ref()
            .is_some_and(|signature| signature.is_safe)
    }

    pub(super) fn mismatch(&self, reason: std::fmt::Arguments<'_>) -> Error {
        let texts = self
            .signature
            .iter()
            .flat_map(|signature| &signature.arguments)
            .map(|(_, text)| text.as_str());
        let listed = self
            .signature
            .as_ref()
            .map(|_| format!("({})", texts.collect::<Vec<_>>().join(", ")));
        Error::InvalidArguments(format!(
            "`{}{}` {reason}",
            self.name,
            listed.unwrap_or_default()
        ))
    }

    /// Pointers to the entry's parameters, which lie in `call`, and their sizes.
    pub(super) fn parameters(&self, call: &Call) -> Result<(Vec<*const c_void>, Vec<usize>)> {
        static NULL: u64 = 0;
        let given = call.arguments.len();
        let wanted = self
            .signature
            .as_ref()
            .map_or(self.sizes.len(), |signature| signature.arguments.len());
        if given != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(self.mismatch(format_args!(
                "takes {wanted} argument{plural}, and was given {given}"
            )));
        }
        let (mut pointers, mut sizes) = (
            Vec::with_capacity(given * 2 + 1),
            Vec::with_capacity(given * 2 + 1),
        );
        for (index, argument) in call.arguments.iter().enumerate() {
            let address = match call.maps.iter().find(|(own, _)| *own == index) {
                Some((_, map)) => (map.0.as_ptr().cast(), map.0.len()),
                None => (
                    ptr::from_ref(argument.address.as_ref().unwrap_or(&NULL)).cast(),
                    8,
                ),
            };
            let value = (
                call.bytes[argument.bytes.clone()].as_ptr().cast(),
                argument.bytes.len(),
            );
            let first = pointers.len();
            let parts: &[(*const c_void, usize)] = match (&self.signature, argument.address) {
                (Some(_), _) => &[address, value],
                (None, Some(_)) => &[address],
                (None, None) => &[value],
            };
            pointers.extend(parts.iter().map(|part| part.0));
            sizes.extend(parts.iter().map(|part| part.1));
            let (number, name) = (index + 1, argument.type_name);
            if self
                .signature
                .as_ref()
                .is_some_and(|signature| !signature.takes(index, argument.fingerprints))
            {
                return Err(
                    self.mismatch(format_args!("cannot take `{name}` as argument {number}"))
                );
            }
            if self.sizes.get(first..sizes.len()) != Some(&sizes[first..]) {
                let (wanted, given) = (
                    self.sizes.get(sizes.len() - 1).unwrap_or(&0),
                    sizes[sizes.len() - 1],
                );
                return Err(self.mismatch(format_args!(
                    "takes {wanted} bytes as argument {number}, and `{name}` gives {given}"
                )));
            }
        }
        if sizes.len() != self.sizes.len() {
            return Err(self.mismatch(format_args!(
                "has an entry that disagrees with its signature"
            )));
        }
        Ok((pointers, sizes))
    }
}
