//! What `std::os::unix` asks of each platform.

pub mod fs {
    use crate::fs::Metadata;
    use crate::sys::AsInner;

    macro_rules! fields {
        ($($method:ident: $type:ty = $($field:ident).+;)*) => {
            pub trait MetadataExt {
                $(fn $method(&self) -> $type;)*
            }

            impl MetadataExt for Metadata {
                $(fn $method(&self) -> $type {
                    self.as_inner().as_inner().$($field).+.into()
                })*
            }
        };
    }

    fields! {
        st_dev: u64 = device;
        st_ino: u64 = inode;
        st_mode: u32 = mode;
        st_nlink: u64 = links;
        st_uid: u32 = uid;
        st_gid: u32 = gid;
        st_rdev: u64 = special_device;
        st_size: u64 = size;
        st_atime: i64 = accessed.seconds;
        st_atime_nsec: i64 = accessed.nanoseconds;
        st_mtime: i64 = modified.seconds;
        st_mtime_nsec: i64 = modified.nanoseconds;
        st_ctime: i64 = changed.seconds;
        st_ctime_nsec: i64 = changed.nanoseconds;
        st_blksize: u64 = block_size;
        st_blocks: u64 = blocks;
    }
}
