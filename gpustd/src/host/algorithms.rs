//! Sorting, scanning, reducing and filtering a buffer, with the kernels of `gpustd/algorithms`.

use super::call::Call;
use super::embedded::{ALGORITHMS, embedded};
use super::kernel::Kernel;
use super::module::Module;
use super::{Arguments, Buffer, Device, Error, Launch, Result, Shape, Slice};
use crate::DeviceCopy;
use crate::blocks::{Operation, TILE, chain, radix};
use crate::device::Word;

gpustd_macros::embed!("algorithms");

/// The shape of a reduction. It is the same on every device, and so is a sum of floats.
const REDUCING_BLOCKS: usize = 1024;
const REDUCING_LANES: usize = 256;

/// A kernel's launch, but for its arguments.
struct Step {
    device: Device,
    name: String,
    shape: Shape,
}

impl Step {
    fn new(device: Device, name: String, blocks: usize, lanes: usize) -> Self {
        let shape: Shape = Shape::new(blocks as u32, lanes as u32);
        Self {
            device,
            name,
            shape,
        }
    }

    /// With a block for each tile. The words are a count of the tiles that have been taken, and their chain.
    fn chained(device: Device, name: String, len: usize) -> Result<(Self, Buffer<u64>)> {
        let words: Buffer<u64> = Buffer::filled(device, 0, 1 + chain::words(len))?;
        Ok((
            Self::new(device, name, len.div_ceil(TILE), chain::LANES),
            words,
        ))
    }

    fn reducing(device: Device, name: String, len: usize) -> (Self, usize) {
        let blocks: usize = len.div_ceil(TILE).clamp(1, REDUCING_BLOCKS);
        (Self::new(device, name, blocks, REDUCING_LANES), blocks)
    }

    /// # Safety
    ///
    /// The arguments are those that the kernel needs.
    unsafe fn start<K>(self, arguments: impl Arguments<K>) -> Launch {
        let find = || {
            let image = embedded().find(|image| image.crate_name == ALGORITHMS);
            let missing = || Error::Load("the algorithms' image is not in this program".to_owned());
            let module = Module::of_embedded(self.device, image.ok_or_else(missing)?)?;
            Kernel::of_module(self.device, module, &self.name)
        };
        match find() {
            // SAFETY: the caller's promise.
            Ok(kernel) => unsafe { kernel.launch(Call::of(self.shape, arguments)) },
            Err(error) => Launch::failed(error),
        }
    }
}

fn kernel_for<T: Word>(action: &str) -> String {
    const {
        let is_half: bool = matches!(T::NAME.as_bytes(), [b'f', b'1', ..] | [b'b', ..]);
        assert!(
            !is_half,
            "a buffer of half floats has no `sort`, `scan` or `reduce`"
        );
    }
    format!("{action}_{}", T::NAME.replace("size", "64"))
}

/// These need the feature `algorithms`. Each waits for its result.
impl<T: Word> Slice<T> {
    /// Sorts the numbers, and floats as `total_cmp` does. It needs memory for a second copy.
    pub fn sort(&mut self) -> Result<()> {
        let (device, len): (Device, usize) = (self.device(), self.len());
        if len == 0 {
            return Ok(());
        }
        let blocks: usize = radix::stretches(len, device.info().multiprocessors as usize);
        let mut spare: Buffer<T> = Buffer::allocate(device, len)?;
        let mut counts: Buffer<u32> = Buffer::allocate(device, blocks * radix::DIGITS)?;
        let mut varying: Buffer<u64> = Buffer::filled(device, 0, 1)?;
        let (mut from, mut to): (&mut Self, &mut Self) = (self, &mut spare);
        let mut launches: Vec<Launch> = Vec::new();
        // An even number of passes ends where it began.
        for pass in 0..size_of::<T>().max(2) {
            for action in ["count", "scatter"] {
                let shift: u32 = 8 * (pass % size_of::<T>()) as u32;
                let arguments = (&*from, &mut *to, len, shift, &mut counts, &mut varying);
                let step: Step = Step::new(device, kernel_for::<T>(action), blocks, radix::LANES);
                // SAFETY: the buffers have those sizes, and no step follows one that did not start.
                let launch: Launch = unsafe { step.start(arguments) };
                launch.check_has_started()?;
                launches.push(launch);
            }
            (from, to) = (to, from);
        }
        launches.into_iter().try_for_each(Launch::wait)
    }

    /// Replaces each number by its combination with all before it. Floats are grouped as by `par::scan`.
    pub fn scan(&mut self, operation: Operation) -> Result<()> {
        let len: usize = self.len();
        if len == 0 {
            return Ok(());
        }
        let (step, mut words) = Step::chained(self.device(), kernel_for::<T>("scan"), len)?;
        // SAFETY: the chain has the size that the kernel needs.
        unsafe { step.start((self, len, operation as u32, &mut words)) }.wait()
    }

    /// Combines all the numbers. None if there are none. A sum of floats is the same on every device.
    pub fn reduce(&self, operation: Operation) -> Result<Option<T>> {
        if self.len() <= 1 {
            return Ok(self.to_vec()?.pop());
        }
        let (step, blocks) = Step::reducing(self.device(), kernel_for::<T>("reduce"), self.len());
        let mut totals: Buffer<T> = Buffer::allocate(self.device(), blocks)?;
        // SAFETY: each block writes one of the totals.
        unsafe { step.start((self, self.len(), operation as u32, &mut totals)) }.wait()?;
        totals.reduce(operation)
    }
}

impl<T: DeviceCopy> Slice<T> {
    /// The elements whose mark is true, in their order. The lengths must be equal. It needs the feature
    /// `algorithms`, and waits for its result.
    pub fn filter(&self, marks: &Slice<bool>) -> Result<Buffer<T>> {
        let (device, len): (Device, usize) = (self.device(), self.len());
        if marks.len() != len {
            return Err(Error::InvalidArguments(format!(
                "cannot filter {len} elements by {} marks; the lengths must be equal",
                marks.len()
            )));
        }
        let (step, blocks) = Step::reducing(device, "count_marks".to_owned(), len);
        let mut counts: Buffer<usize> = Buffer::allocate(device, blocks)?;
        // SAFETY: each block writes one of the counts.
        unsafe { step.start((marks, len, &mut counts)) }.wait()?;
        let mut kept: Buffer<T> = Buffer::allocate(device, counts.to_vec()?.into_iter().sum())?;
        if kept.is_empty() {
            return Ok(kept);
        }
        let word: usize = align_of::<T>().min(8);
        let (step, mut words) = Step::chained(device, format!("filter_u{}", 8 * word), len)?;
        let arguments = (
            self,
            marks,
            len,
            size_of::<T>() / word,
            &mut kept,
            &mut words,
        );
        // SAFETY: the marks are borrowed, so the kernel fills as many elements as were counted.
        unsafe { step.start(arguments) }.wait()?;
        Ok(kept)
    }
}
