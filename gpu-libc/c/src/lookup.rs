//! Looking up hosts and services.

use core::ffi::CStr;
use core::ptr;

use gpustd_libc::protocol::os::system::{ADDRESS_INFO, AddressInfo};
use libc::{addrinfo, c_char, c_int};

use crate::errno::{self, Errno, Result};
use crate::host::ask;
use crate::malloc::{allocate, free};
use crate::storage::{List, list};

const MOST_ADDRESSES: usize = 80;

/// One allocation for each entry, since a caller may free any tail of the list.
#[repr(C)]
struct Entry {
    info: addrinfo,
    address: [u8; 28],
    name: [c_char; 256],
}

unsafe fn look_up(
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    first: *mut *mut addrinfo,
) -> Result<c_int> {
    let (mut code, mut name): (c_int, [c_char; 256]) = (0, [0; 256]);
    let mut found: List<AddressInfo> = list(MOST_ADDRESSES)?;
    let count: usize = ask!(
        ADDRESS_INFO,
        host,
        service,
        hints,
        &raw mut code,
        &raw mut name,
        found.as_mut_ptr(),
        MOST_ADDRESSES
    )?;
    found.set_len(count);
    let mut next: *mut addrinfo = ptr::null_mut();
    for (index, answer) in found.iter().enumerate().rev() {
        let entry: *mut Entry = allocate(size_of::<Entry>(), 8)
            .inspect_err(|_| freeaddrinfo(next))?
            .cast();
        let info = addrinfo {
            ai_flags: hints.as_ref().map_or(0, |hints| hints.ai_flags),
            ai_family: answer.family,
            ai_socktype: answer.kind,
            ai_protocol: answer.protocol,
            ai_addrlen: answer.address.length,
            ai_addr: (&raw mut (*entry).address).cast(),
            ai_canonname: if index == 0 && name[0] != 0 {
                (&raw mut (*entry).name).cast()
            } else {
                ptr::null_mut()
            },
            ai_next: next,
        };
        entry.write(Entry {
            info,
            address: answer.address.bytes,
            name,
        });
        next = entry.cast();
    }
    if code == 0 {
        first.write(next);
    }
    Ok(code)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    first: *mut *mut addrinfo,
) -> c_int {
    look_up(host, service, hints, first).unwrap_or_else(|error| {
        errno::set(error.0);
        if error == Errno::ENOMEM {
            libc::EAI_MEMORY
        } else {
            libc::EAI_SYSTEM
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn freeaddrinfo(mut entry: *mut addrinfo) {
    while !entry.is_null() {
        let next: *mut addrinfo = (*entry).ai_next;
        free(entry.cast());
        entry = next;
    }
}

/// Programs print these, so they are the texts that Linux programs know.
#[unsafe(no_mangle)]
extern "C" fn gai_strerror(code: c_int) -> *const c_char {
    let text: &CStr = match code {
        libc::EAI_BADFLAGS => c"Bad value for ai_flags",
        libc::EAI_NONAME => c"Name or service not known",
        libc::EAI_AGAIN => c"Temporary failure in name resolution",
        libc::EAI_FAIL => c"Non-recoverable failure in name resolution",
        libc::EAI_NODATA => c"No address associated with hostname",
        libc::EAI_FAMILY => c"ai_family not supported",
        libc::EAI_SOCKTYPE => c"ai_socktype not supported",
        libc::EAI_SERVICE => c"Servname not supported for ai_socktype",
        libc::EAI_MEMORY => c"Memory allocation failure",
        libc::EAI_SYSTEM => c"System error",
        _ => c"Unknown error",
    };
    text.as_ptr()
}
