//! How many answers are worked out at once, and how those that nobody waits for are stopped.

use std::num::NonZero;
use std::sync::Arc;

use lineage_core::cancel::Cancellation;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;

/// Each kind of answer queues apart, so that search stays quick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Quick,
    /// Most traces are small, but one of a hub has thousands of nodes.
    Trace,
    Slow,
}

pub(crate) struct Lanes {
    /// It is indexed by [`Lane`].
    turns: [Arc<Semaphore>; 3],
    /// There is a thread for each answer that may run at once. More would only hold memory.
    pub threads: usize,
    pub abandoned: Counter,
}

/// It is dropped with its request, when the client leaves or the time runs out.
struct Waiting<'a> {
    cancellation: Option<Cancellation>,
    abandoned: &'a Counter,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(cancellation) = &self.cancellation {
            cancellation.cancel();
            self.abandoned.inc();
        }
    }
}

impl Lanes {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // A slow answer uses every core itself, and may take much memory.
        let turns = [2 * cores.max(2), cores.div_ceil(2), 2];
        Self {
            turns: turns.map(|it| Semaphore::new(it).into()),
            threads: turns.iter().sum(),
            abandoned: Counter::default(),
        }
    }

    /// Gives nothing if the work panicked. The work keeps its turn until it has really stopped.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let own = Cancellation::default();
        let mut waiting = Waiting { cancellation: Some(own.clone()), abandoned: &self.abandoned };
        let turn = Arc::clone(&self.turns[lane as usize]).acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            own.adopt();
            if lane != Lane::Slow {
                return Some(work());
            }
            // With a pool of its own, each of its threads can be told to stop.
            let pool = rayon::ThreadPoolBuilder::new().stack_size(crate::threads::STACK);
            Some(pool.start_handler(move |_| own.adopt()).build().ok()?.install(work))
        });
        let answer = done.await.ok().flatten();
        waiting.cancellation = None;
        answer
    }
}
