//! Lets only one thread at a time work on very large SQL, so that memory does not grow with cores.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static HELD: RefCell<Option<MutexGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// Gives up the thread's turn when it is dropped.
struct Scope;

impl Drop for Scope {
    fn drop(&mut self) {
        HELD.take();
    }
}

/// Runs work that may [`take`] the turn. It must not wait for another thread's SQL.
pub(crate) fn within<T>(work: impl FnOnce() -> T) -> T {
    let _scope = Scope;
    work()
}

/// Waits until no other thread has large SQL in hand.
pub(crate) fn take() {
    HELD.with_borrow_mut(|held| {
        held.get_or_insert_with(|| TURN.lock().unwrap_or_else(PoisonError::into_inner));
    });
}
