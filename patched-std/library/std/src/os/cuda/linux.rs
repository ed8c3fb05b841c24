//! The extensions of Linux, which is what a CUDA device's host runs.

#![stable(feature = "raw_ext", since = "1.1.0")]

#[path = "../linux/net.rs"]
pub mod net;
#[path = "../linux/raw.rs"]
pub mod raw;

/// Extensions to `std::fs`.
#[stable(feature = "metadata_ext", since = "1.1.0")]
pub mod fs {
    use crate::fs::Metadata;
    use crate::sys::AsInner;

    macro_rules! fields {
        ($($method:ident: $type:ty = $($field:ident).+;)*) => {
            /// The fields of Linux's `stat`.
            #[stable(feature = "metadata_ext", since = "1.1.0")]
            pub trait MetadataExt {
                $(
                    #[doc = concat!("The field `", stringify!($method), "`.")]
                    #[stable(feature = "metadata_ext2", since = "1.8.0")]
                    fn $method(&self) -> $type;
                )*
            }

            #[stable(feature = "metadata_ext", since = "1.1.0")]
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
