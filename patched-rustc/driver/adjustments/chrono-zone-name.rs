/// Stands in for the crate of this name, which cargo builds only for `cfg(unix)`. chrono asks it
/// when `TZ` names no zone that it can read.
mod iana_time_zone {
    use std::{fs, io};

    pub fn get_timezone() -> io::Result<String> {
        let link = fs::read_link("/etc/localtime").unwrap_or_default();
        match link.to_str().and_then(|path| path.split_once("zoneinfo/")) {
            Some((_, name)) => Ok(name.to_owned()),
            None => Ok(fs::read_to_string("/etc/timezone")?.trim_end().to_owned()),
        }
    }
}
