//! Lets a thread put its work down during a call that may block, for another to pick up if it does.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Tells one loan from the next.
pub(crate) type Turn = u64;

pub(crate) struct Relay<T>(Mutex<(Turn, Option<T>)>);

impl<T> Relay<T> {
    pub fn new() -> Self {
        Self(Mutex::new((0, None)))
    }

    fn lock(&self) -> MutexGuard<'_, (Turn, Option<T>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Leaves `baton` here during `call`. Returns it, or else the turn in which it was taken.
    pub fn lend(&self, baton: T, call: impl FnOnce()) -> Result<T, Turn> {
        let turn: Turn = {
            let mut slot = self.lock();
            *slot = (slot.0 + 1, Some(baton));
            slot.0
        };
        call();
        self.take(turn, |_| {}).ok_or(turn)
    }

    /// The turn of the baton that lies here, and what `look` sees of it.
    pub fn peek<U>(&self, look: impl FnOnce(&T) -> U) -> Option<(Turn, U)> {
        let (turn, baton) = &*self.lock();
        Some((*turn, look(baton.as_ref()?)))
    }

    /// Takes the baton if it is still that turn. The lender learns of it only after `prepare`.
    pub fn take(&self, turn: Turn, prepare: impl FnOnce(&T)) -> Option<T> {
        let (current, baton) = &mut *self.lock();
        baton.take_if(|_| *current == turn).inspect(prepare)
    }
}
