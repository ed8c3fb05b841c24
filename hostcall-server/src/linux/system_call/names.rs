//! Looks up users, groups and hosts, with the host's C library.

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::{iter, mem, ptr, slice};

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::system::AddressInfo;

use super::frame::Frame;
use crate::linux::wire::{self, Error, Result, put_bytes, put_list};

/// # Safety
///
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> OsString {
    // SAFETY: the caller's promise.
    let text: Option<&CStr> = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    OsStr::from_bytes(text.unwrap_or_default().to_bytes()).to_owned()
}

pub fn account(frame: &mut Frame) -> Result<u64> {
    // Enough for the entry's strings, if their list fits the reply, and for a pointer to each.
    let mut strings: Vec<c_char> = vec![0; 1024 + 5 * frame.bytes(3).len()];
    let (room, length) = (strings.as_mut_ptr(), strings.len());
    let (is_group, id) = (frame.words[0] == 1, frame.words[1] as u32);
    let name: Option<*const c_char> = frame.text(2).map(CStr::as_ptr);
    let number = |id: u32| OsString::from(id.to_string());
    let mut fields: Vec<OsString> = Vec::new();
    // SAFETY: each pointer is to room of the size given or implied. An entry that is found holds C strings in `strings`.
    let code: i32 = unsafe {
        if is_group {
            let (mut entry, mut found): (libc::group, _) = (mem::zeroed(), ptr::null_mut());
            let code: i32 = match name {
                Some(name) => libc::getgrnam_r(name, &mut entry, room, length, &mut found),
                None => libc::getgrgid_r(id, &mut entry, room, length, &mut found),
            };
            if !found.is_null() {
                fields = vec![
                    number(entry.gr_gid),
                    owned(entry.gr_name),
                    owned(entry.gr_passwd),
                ];
                let members = (0..).map(|index| *entry.gr_mem.add(index));
                fields.extend(
                    members
                        .take_while(|name| !name.is_null())
                        .map(|name| owned(name)),
                );
            }
            code
        } else {
            let (mut entry, mut found): (libc::passwd, _) = (mem::zeroed(), ptr::null_mut());
            let code: i32 = match name {
                Some(name) => libc::getpwnam_r(name, &mut entry, room, length, &mut found),
                None => libc::getpwuid_r(id, &mut entry, room, length, &mut found),
            };
            if !found.is_null() {
                fields = vec![number(entry.pw_uid), number(entry.pw_gid)];
                let texts = [
                    entry.pw_name,
                    entry.pw_passwd,
                    entry.pw_gecos,
                    entry.pw_dir,
                    entry.pw_shell,
                ];
                fields.extend(texts.map(|text| owned(text)));
            }
            code
        }
    };
    match code {
        0 => put_list(frame.bytes(3), &fields).map(|length| length as u64),
        _ => Err(Error::from_raw_os_error(code)),
    }
}

pub fn address_info(frame: &mut Frame) -> Result<u64> {
    let hints: Option<libc::addrinfo> = frame.get::<[i32; 4]>(2).ok().map(|fields| {
        // SAFETY: the structure is valid when zeroed.
        let mut hints: libc::addrinfo = unsafe { mem::zeroed() };
        [
            hints.ai_flags,
            hints.ai_family,
            hints.ai_socktype,
            hints.ai_protocol,
        ] = fields;
        hints
    });
    let hints: *const libc::addrinfo = hints.as_ref().map_or(ptr::null(), ptr::from_ref);
    let mut list: *mut libc::addrinfo = ptr::null_mut();
    // SAFETY: the names are null or C strings.
    let code: i32 =
        unsafe { libc::getaddrinfo(frame.pointer(0), frame.pointer(1), hints, &mut list) };
    frame.set(3, code);
    match code {
        0 => {}
        libc::EAI_SYSTEM => return Err(wire::from_io(std::io::Error::last_os_error())),
        _ => return Ok(0),
    }
    let mut count: u64 = 0;
    // SAFETY: the list has at least one entry, each with an address of its stated length. It is freed last.
    unsafe {
        // No name in the DNS is too long for this.
        let _ = put_list(frame.bytes(4), &[owned((*list).ai_canonname)]);
        let entries = iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref());
        for (entry, place) in entries.zip(frame.bytes(5).chunks_exact_mut(AddressInfo::SIZE)) {
            let mut info = AddressInfo {
                family: entry.ai_family,
                kind: entry.ai_socktype,
                protocol: entry.ai_protocol,
                ..AddressInfo::default()
            };
            let address: &[u8] =
                slice::from_raw_parts(entry.ai_addr.cast(), entry.ai_addrlen as usize);
            info.address.length = put_bytes(&mut info.address.bytes, address).unwrap_or(0) as u32;
            place.copy_from_slice(info.as_bytes());
            count += 1;
        }
        libc::freeaddrinfo(list);
    }
    Ok(count)
}
