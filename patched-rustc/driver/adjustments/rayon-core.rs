/// Tells the engine that runs parallel iterators on lanes about the global pool.
mod lanes {
    use std::any::type_name;

    use super::*;

    /// Lanes cannot honour what a builder asks of threads, so they serve only a pool that asks nothing.
    pub(super) fn offer<S>(builder: &ThreadPoolBuilder<S>) {
        let is_plain: bool = builder.num_threads == 0
            && !builder.use_current_thread
            && builder.get_thread_name.is_none()
            && builder.stack_size.is_none()
            && builder.start_handler.is_none()
            && builder.exit_handler.is_none()
            && type_name::<S>() == type_name::<DefaultSpawn>();
        gpustd_rayon::offer(is_plain.then_some(gpustd_rayon::Pool {
            is_current: || {
                with_worker(|worker| worker.registry().id() == global_registry().id())
                    != Some(false)
            },
            join: |first, second| crate::join(first, second).0,
            help: || with_worker(WorkerThread::yield_now) == Some(Yield::Executed),
        }));
    }

    fn with_worker<R>(look: impl FnOnce(&WorkerThread) -> R) -> Option<R> {
        // SAFETY: a thread's worker outlives the thread's jobs.
        unsafe { WorkerThread::current().as_ref() }.map(look)
    }
}
