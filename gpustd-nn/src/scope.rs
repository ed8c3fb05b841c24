//! Settings that hold for a thread while a closure runs.

use std::cell::Cell;

use crate::dtype::DType;
use crate::error::{Result, require};

#[derive(Clone, Copy)]
pub struct Settings {
    pub records: bool,
    pub cast: Option<DType>,
}

thread_local! {
    static SETTINGS: Cell<Settings> = const { Cell::new(Settings { records: true, cast: None }) };
}

pub fn settings() -> Settings {
    SETTINGS.get()
}

pub fn with_settings<R>(settings: Settings, work: impl FnOnce() -> R) -> R {
    struct Restore(Settings);

    impl Drop for Restore {
        fn drop(&mut self) {
            SETTINGS.set(self.0);
        }
    }

    let _restore = Restore(SETTINGS.replace(settings));
    work()
}

/// Runs `work` without recording its operations for `backward`, which saves their inputs' memory.
pub fn no_grad<R>(work: impl FnOnce() -> R) -> R {
    with_settings(
        Settings {
            records: false,
            ..settings()
        },
        work,
    )
}

/// Runs `work` in mixed precision. Products, convolutions and embeddings then round their inputs to `dtype` and give that
/// type, while parameters and their gradients keep their own. Two different floats combine as `f32`.
pub fn autocast<R>(dtype: DType, work: impl FnOnce() -> Result<R>) -> Result<R> {
    require!(dtype.is_float(), "autocast", "{dtype} is not a float");
    with_settings(
        Settings {
            cast: Some(dtype),
            ..settings()
        },
        work,
    )
}
