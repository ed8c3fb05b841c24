/// The calls that releases of this file make to getrandom, which cargo builds only for `cfg(unix)`.
#[allow(dead_code)]
mod getrandom {
    use std::convert::Infallible;
    use std::random::{DefaultRandomSource, RandomSource};

    pub use self::fill as getrandom;

    pub fn fill(bytes: &mut [u8]) -> Result<(), Infallible> {
        DefaultRandomSource.fill_bytes(bytes);
        Ok(())
    }

    pub fn u64() -> Result<u64, Infallible> {
        Ok(std::random::random(..))
    }
}
