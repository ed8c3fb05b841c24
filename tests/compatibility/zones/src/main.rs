//! Zones from the host's time zone database, random identifiers, and paths that are not UTF-8.
//@ profile: release
//@ env: TZ=Asia/Kolkata
use bstr::ByteSlice;
use chrono::{Local, TimeZone};
use uuid::Uuid;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{}", Local.timestamp_opt(1_700_000_000, 0).unwrap());
    let moment = jiff::Timestamp::from_second(1_700_000_000)?;
    println!("{}", moment.to_zoned(jiff::tz::TimeZone::try_system()?));
    println!("{}", moment.in_tz("America/Sao_Paulo")?);
    let id = Uuid::new_v4();
    println!("{} {}", id.get_version_num(), id != Uuid::new_v4());
    println!("{:?}", b"caf\xe9".to_path()?);
    Ok(())
}
