/// Hands both bridges to the engine that runs them on lanes.
mod lanes {
    use gpustd_rayon::{Pace, Part, drive, join_in_turn};

    use super::*;

    /// A folder that keeps its lane in step with the others.
    struct Paced<F>(F, Pace);

    impl<F> Paced<F> {
        #[inline]
        fn new<T>(consumer: impl Consumer<T, Folder = F>) -> Self {
            let pace = Pace::take();
            Self(consumer.into_folder(), pace)
        }
    }

    impl<T, F: Folder<T>> Folder<T> for Paced<F> {
        type Result = F::Result;

        #[inline]
        fn consume(mut self, item: T) -> Self {
            self.1.keep();
            Self(self.0.consume(item), self.1)
        }

        #[inline]
        fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
            let Self(folder, mut pace) = self;
            let paced = items.into_iter().map(|item| {
                pace.keep();
                item
            });
            let folder: F = folder.consume_iter(paced);
            pace.wait_for_others();
            Self(folder, pace)
        }

        #[inline]
        fn complete(self) -> F::Result {
            let result: F::Result = self.0.complete();
            self.1.give_back();
            result
        }

        #[inline]
        fn full(&self) -> bool {
            self.0.full()
        }
    }

    pub(super) struct Indexed<P, C>(pub(super) usize, pub(super) P, pub(super) C);

    impl<P: Producer, C: Consumer<P::Item>> Indexed<P, C> {
        #[inline]
        pub(super) fn drive(self) -> Result<C::Result, Self> {
            drive(self, crate::current_num_threads)
        }

        #[inline(never)]
        fn fold_halves(self) -> C::Result {
            match self.split() {
                Ok((left, right, reducer)) => {
                    let (left, right) = join_in_turn(|| left.fold(), || right.fold());
                    reducer.reduce(left, right)
                }
                Err(whole) => whole.fold_whole(),
            }
        }

        #[inline]
        fn fold_whole(self) -> C::Result {
            let Self(_, producer, consumer) = self;
            match consumer.full() {
                true => consumer.into_folder().complete(),
                false => producer.fold_with(Paced::new(consumer)).complete(),
            }
        }
    }

    impl<P: Producer, C: Consumer<P::Item>> Part for Indexed<P, C> {
        type Reducer = C::Reducer;
        type Result = C::Result;

        fn most_leaves(&self) -> Option<usize> {
            Some(self.0 / self.1.min_len().max(1))
        }

        #[inline]
        fn split(self) -> Result<(Self, Self, C::Reducer), Self> {
            let middle: usize = self.0 / 2;
            if middle < self.1.min_len().max(1) || self.2.full() {
                return Err(self);
            }
            let Self(len, producer, consumer) = self;
            let (producers, consumers) = (producer.split_at(middle), consumer.split_at(middle));
            let left = Self(middle, producers.0, consumers.0);
            Ok((
                left,
                Self(len - middle, producers.1, consumers.1),
                consumers.2,
            ))
        }

        #[inline]
        fn fold(self) -> C::Result {
            match self.0 > self.1.max_len() {
                true => self.fold_halves(),
                false => self.fold_whole(),
            }
        }

        fn fold_on_threads(self) -> C::Result {
            self.fold()
        }

        #[inline]
        fn reduce(reducer: C::Reducer, left: C::Result, right: C::Result) -> C::Result {
            reducer.reduce(left, right)
        }
    }

    pub(super) struct Unindexed<P, C>(pub(super) P, pub(super) C);

    impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> Unindexed<P, C> {
        #[inline]
        pub(super) fn drive(self) -> Result<C::Result, Self> {
            drive(self, crate::current_num_threads)
        }
    }

    impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> Part for Unindexed<P, C> {
        type Reducer = C::Reducer;
        type Result = C::Result;

        fn most_leaves(&self) -> Option<usize> {
            None
        }

        #[inline]
        fn split(self) -> Result<(Self, Self, C::Reducer), Self> {
            if self.1.full() {
                return Err(self);
            }
            let Self(producer, consumer) = self;
            match producer.split() {
                (left, Some(right)) => {
                    let reducer: C::Reducer = consumer.to_reducer();
                    Ok((
                        Self(left, consumer.split_off_left()),
                        Self(right, consumer),
                        reducer,
                    ))
                }
                (whole, None) => Err(Self(whole, consumer)),
            }
        }

        #[inline]
        fn fold(self) -> C::Result {
            let Self(producer, consumer) = self;
            match consumer.full() {
                true => consumer.into_folder().complete(),
                false => producer.fold_with(Paced::new(consumer)).complete(),
            }
        }

        fn fold_on_threads(self) -> C::Result {
            bridge_unindexed_producer_consumer(false, Splitter::new(), self.0, self.1)
        }

        #[inline]
        fn reduce(reducer: C::Reducer, left: C::Result, right: C::Result) -> C::Result {
            reducer.reduce(left, right)
        }
    }
}
