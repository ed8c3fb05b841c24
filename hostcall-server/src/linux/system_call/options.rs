//! The socket options that a program may use.

/// Whether the option's value is plain data. Others hold an address or a descriptor, or their size is not
/// the one that the call states.
pub fn is_plain(level: i32, name: i32) -> bool {
    match level {
        libc::SOL_SOCKET => matches!(name, 1..=25 | 27..=49 | 53..=59 | 61..=75),
        libc::IPPROTO_IP => matches!(name, 1..=8 | 10..=15 | 18..=40 | 42..=47 | 49..=52),
        libc::IPPROTO_IPV6 => {
            matches!(name, 1..=5 | 7..=31 | 33 | 36 | 42..=47 | 49..=62 | 66 | 67 | 70..=78)
        }
        libc::IPPROTO_TCP => matches!(name, 1..=30 | 33 | 34 | 36 | 37),
        libc::IPPROTO_UDP => matches!(name, 1 | 101..=104),
        _ => false,
    }
}
