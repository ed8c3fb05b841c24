//! The tensor itself, and what every operation is built from.

use std::fmt;
use std::sync::Arc;

use gpustd::host::{Launch, Shape, Slice, View, ViewMut};
use gpustd_nn_kernels::halves::{LANES, TURNS};
use gpustd_nn_kernels::run::RUN;

use crate::dtype::{DType, Element};
use crate::error::{Result, invalid, require};
use crate::graph::{Node, Origin};
use crate::layout::Layout;
use crate::scope::settings;
use crate::storage::Storage;

/// An array of numbers on the device, with up to 8 axes and under 2^31 elements.
///
/// A tensor never changes, so a clone or a view shares its memory. Operations are queued, and reading a result waits for
/// them. An axis is a number from 0, or from -1 for the last.
#[derive(Clone)]
pub struct Tensor {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) node: Option<Arc<Node<Tensor>>>,
}

impl Tensor {
    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The size of one axis.
    pub fn size(&self, axis: isize) -> Result<usize> {
        Ok(self.shape()[self.axis("size", axis)?])
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether an axis has size 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.storage.dtype()
    }

    /// Whether `backward` would follow it.
    pub fn needs_grad(&self) -> bool {
        self.node.is_some()
    }

    /// The same numbers, as a constant that `backward` does not follow.
    #[must_use]
    pub fn detach(&self) -> Self {
        Self {
            node: None,
            ..self.clone()
        }
    }

    pub(crate) fn axis(&self, operation: &'static str, axis: isize) -> Result<usize> {
        place(axis, self.rank()).ok_or_else(|| invalid!(operation, "{self:?} has no axis {axis}"))
    }

    pub(crate) fn require_float(&self, operation: &'static str) -> Result<()> {
        require!(
            self.dtype().is_float(),
            operation,
            "{self:?} does not hold floats; convert it with `to_dtype`"
        );
        Ok(())
    }

    pub(crate) fn unfilled<T: Element>(layout: Layout) -> Result<Self> {
        Ok(Self {
            storage: Arc::new(Storage::new::<T>(layout.len())?),
            layout: Arc::new(layout),
            node: None,
        })
    }

    /// A tensor that a kernel fills, unless it is empty. The layout has no gaps.
    pub(crate) fn make<T: Element>(
        layout: Layout,
        fill: impl FnOnce(&mut Slice<T>) -> Launch,
    ) -> Result<Self> {
        let mut tensor: Self = Self::unfilled::<T>(layout)?;
        if !tensor.is_empty() {
            fill(&mut tensor.elements_mut()).detach()?;
        }
        Ok(tensor)
    }

    /// The same, for a kernel in which each lane makes a run. No run crosses a multiple of `inner`.
    pub(crate) fn make_runs<T: Element>(
        layout: Layout,
        inner: usize,
        fill: impl FnOnce(Shape, (&mut Slice<T>, usize)) -> Launch,
    ) -> Result<Self> {
        Self::make(layout, |out| {
            let run: usize = run_len(out.len(), inner);
            fill(cover(out.len().div_ceil(run)), (out, run))
        })
    }

    /// Whether it suits the kernels of `halves`, if its elements lie without gaps in rows of that width.
    pub(crate) fn has_whole_runs(&self, width: usize) -> bool {
        self.dtype().is_half() && width.is_multiple_of(RUN) && self.is_aligned()
    }

    pub(crate) fn is_aligned(&self) -> bool {
        self.layout.offset.is_multiple_of(RUN)
    }

    /// Another arrangement of the same storage, which `backward` does not follow.
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self {
            storage: Arc::clone(&self.storage),
            layout: Arc::new(layout),
            node: None,
        }
    }

    /// The storage from the first element to the last.
    pub(crate) fn elements<T: Element>(&self) -> View<'_, T> {
        self.storage
            .buffer()
            .view(self.layout.span())
            .expect("a layout lies within its storage")
    }

    /// What a kernel takes for an input that it does not use.
    pub(crate) fn no_elements<T: Element>(&self) -> View<'_, T> {
        self.storage
            .buffer()
            .view(..0)
            .expect("any buffer has that range")
    }

    /// Only for a tensor that shares its storage with none.
    pub(crate) fn elements_mut<T: Element>(&mut self) -> ViewMut<'_, T> {
        let storage: &mut Storage =
            Arc::get_mut(&mut self.storage).expect("the storage is not shared");
        storage
            .buffer_mut()
            .view_mut(self.layout.span())
            .expect("a layout lies within its storage")
    }

    /// Notes how this result was made. `back` gets its gradient and the number of an input, and gives that input's gradient.
    /// That may be of any float type, and of a shape to which the input was broadcast.
    pub(crate) fn record(
        self,
        operation: &'static str,
        inputs: &[&Self],
        mut back: impl FnMut(&Self, usize) -> Result<Self> + Send + 'static,
    ) -> Self {
        self.record_adding(operation, inputs, move |gradient, index, _| {
            back(gradient, index)
        })
    }

    /// The same, and `back` also gets the input's gradient so far. If it takes that, it adds it to its own.
    pub(crate) fn record_adding(
        self,
        operation: &'static str,
        inputs: &[&Self],
        back: impl FnMut(&Self, usize, &mut Option<Self>) -> Result<Self> + Send + 'static,
    ) -> Self {
        let node = (self.dtype().is_float() && is_recorded(inputs)).then(|| {
            let inputs = inputs.iter().map(|input| input.node.clone()).collect();
            Node::new(
                operation,
                self.shape(),
                self.dtype(),
                Origin::Step(inputs, Box::new(back)),
            )
        });
        Self { node, ..self }
    }
}

/// Its type and shape, as in `f32 [2, 3]`.
impl fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", self.dtype(), self.shape())
    }
}

/// Whether `backward` will follow an operation on these.
pub fn is_recorded(inputs: &[&Tensor]) -> bool {
    inputs.iter().any(|input| input.needs_grad()) && settings().records
}

/// The place among `count` that an index names. A negative one counts from the end.
pub fn place(index: isize, count: usize) -> Option<usize> {
    usize::try_from(index)
        .ok()
        .or_else(|| count.checked_add_signed(index))
        .filter(|&place| place < count)
}

/// How many of `len` elements a lane takes, if it must not cross a multiple of `inner`.
pub fn run_len(len: usize, inner: usize) -> usize {
    if inner.is_multiple_of(RUN) || inner == len {
        RUN
    } else {
        1
    }
}

pub fn cover(lanes: usize) -> Shape {
    Shape::cover(lanes, 256)
}

/// The launch that `halves::own_runs` wants, for that many elements.
pub fn cover_halves(len: usize) -> Shape {
    Shape::cover(len.div_ceil(TURNS * RUN), LANES)
}

/// A block for each row, with a lane for each run of it if they fit.
pub fn row_blocks(rows: usize, width: usize) -> Shape {
    Shape::new(
        rows as u32,
        width.div_ceil(RUN).next_multiple_of(32).clamp(32, 512) as u32,
    )
}
