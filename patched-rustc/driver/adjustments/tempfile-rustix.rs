/// The calls that this file makes to rustix, which cargo builds only for `cfg(unix)`.
mod rustix {
    pub mod fs {
        use std::os::unix::fs::MetadataExt;

        pub use std::fs::{remove_file as unlink, rename};

        pub struct Stat {
            pub st_dev: u64,
            pub st_ino: u64,
        }

        pub fn fstat(file: &std::fs::File) -> std::io::Result<Stat> {
            let metadata = file.metadata()?;
            Ok(Stat {
                st_dev: metadata.dev(),
                st_ino: metadata.ino(),
            })
        }
    }
}
