//! Users and groups, as the host's C library finds them.

use core::mem::MaybeUninit;
use core::ptr;

use gpustd_libc::protocol::os::system::ACCOUNT;
use libc::{c_char, c_int, group, passwd};

use crate::errno::{self, Errno, Result, code, require};
use crate::host::ask;
use crate::storage::text;

/// The C strings that the host wrote into a caller's buffer.
#[derive(Clone)]
struct Fields {
    next: *mut c_char,
    end: *mut c_char,
}

impl Iterator for Fields {
    type Item = *mut c_char;

    fn next(&mut self) -> Option<*mut c_char> {
        let field: *mut c_char = Some(self.next).filter(|&next| next < self.end)?;
        // SAFETY: each field ends within the buffer.
        self.next = unsafe { field.add(text(field).len() + 1) };
        Some(field)
    }
}

impl Fields {
    fn text(&mut self) -> Result<*mut c_char> {
        self.next().ok_or(Errno::EPROTO)
    }

    unsafe fn id(&mut self) -> Result<u32> {
        str::from_utf8(text(self.text()?))
            .ok()
            .and_then(|digits| digits.parse().ok())
            .ok_or(Errno::EPROTO)
    }
}

trait Entry: Sized {
    const IS_GROUP: bool;

    /// The buffer that holds `fields` ends at `limit`.
    unsafe fn read(fields: Fields, limit: *mut c_char) -> Result<Self>;
}

impl Entry for passwd {
    const IS_GROUP: bool = false;

    unsafe fn read(mut fields: Fields, _: *mut c_char) -> Result<Self> {
        Ok(passwd {
            pw_uid: fields.id()?,
            pw_gid: fields.id()?,
            pw_name: fields.text()?,
            pw_passwd: fields.text()?,
            pw_gecos: fields.text()?,
            pw_dir: fields.text()?,
            pw_shell: fields.text()?,
        })
    }
}

impl Entry for group {
    const IS_GROUP: bool = true;

    unsafe fn read(mut fields: Fields, limit: *mut c_char) -> Result<Self> {
        let (gr_gid, gr_name, gr_passwd) = (fields.id()?, fields.text()?, fields.text()?);
        let gr_mem: *mut *mut c_char = fields.end.map_addr(|end| end.next_multiple_of(8)).cast();
        require(
            gr_mem.wrapping_add(fields.clone().count() + 1).cast() <= limit,
            Errno::ERANGE,
        )?;
        for (index, member) in fields.chain([ptr::null_mut()]).enumerate() {
            gr_mem.add(index).write(member);
        }
        Ok(group {
            gr_name,
            gr_passwd,
            gr_gid,
            gr_mem,
        })
    }
}

/// Looks for `name`, or for `id` if that is null.
unsafe fn find<T: Entry>(
    id: u32,
    name: *const c_char,
    entry: *mut T,
    buffer: *mut c_char,
    length: usize,
    found: *mut *mut T,
) -> c_int {
    found.write(ptr::null_mut());
    code(
        ask!(ACCOUNT, T::IS_GROUP, id, name, buffer, length).and_then(|filled| {
            if filled != 0 {
                entry.write(T::read(
                    Fields {
                        next: buffer,
                        end: buffer.add(filled),
                    },
                    buffer.add(length),
                )?);
                found.write(entry);
            }
            Ok(())
        }),
    )
}

macro_rules! look_ups {
    ($entry:ty: $by_id:ident $by_id_r:ident $by_name:ident $by_name_r:ident) => {
        const _: () = {
            /// The room that C's functions without `_r` share.
            unsafe fn find_static(id: u32, name: *const c_char) -> *mut $entry {
                const BYTES: usize = 16 << 10;
                static mut ENTRY: MaybeUninit<$entry> = MaybeUninit::zeroed();
                static mut BUFFER: [c_char; BYTES] = [0; BYTES];
                let mut found: *mut $entry = ptr::null_mut();
                errno::set(find(
                    id,
                    name,
                    (&raw mut ENTRY).cast(),
                    (&raw mut BUFFER).cast(),
                    BYTES,
                    &mut found,
                ));
                found
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $by_id(id: u32) -> *mut $entry {
                find_static(id, ptr::null())
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $by_name(name: *const c_char) -> *mut $entry {
                find_static(0, name)
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $by_id_r(
                id: u32,
                entry: *mut $entry,
                buffer: *mut c_char,
                length: usize,
                found: *mut *mut $entry,
            ) -> c_int {
                find(id, ptr::null(), entry, buffer, length, found)
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $by_name_r(
                name: *const c_char,
                entry: *mut $entry,
                buffer: *mut c_char,
                length: usize,
                found: *mut *mut $entry,
            ) -> c_int {
                find(0, name, entry, buffer, length, found)
            }
        };
    };
}

look_ups!(passwd: getpwuid getpwuid_r getpwnam getpwnam_r);
look_ups!(group: getgrgid getgrgid_r getgrnam getgrnam_r);
