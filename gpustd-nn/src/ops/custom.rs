//! Operations with kernels of the user's own.

use gpustd::host::{Launch, Slice, View};

use crate::dtype::Element;
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::scope::no_grad;
use crate::tensor::{Tensor, is_recorded};

impl Tensor {
    /// A tensor whose elements a kernel writes, in row-major order. `launch` starts it on the device's own stream. It is not
    /// called for an empty tensor, and elements that the kernel leaves alone are arbitrary.
    pub fn from_kernel<T: Element>(
        shape: &[usize],
        launch: impl FnOnce(&mut Slice<T>) -> Launch,
    ) -> Result<Self> {
        Self::make(Layout::new("from_kernel", shape)?, launch)
    }

    /// The elements of a contiguous tensor, for a kernel to read.
    ///
    /// It refuses a tensor whose gradient would be lost that way. Use [`operation`](Self::operation), or
    /// [`detach`](Self::detach) it.
    pub fn as_slice<T: Element>(&self) -> Result<View<'_, T>> {
        require!(
            self.dtype() == T::DTYPE,
            "as_slice",
            "{self:?} does not hold {}",
            T::DTYPE
        );
        require!(
            self.layout.is_contiguous(),
            "as_slice",
            "{self:?} has gaps or another order; call `contiguous` first"
        );
        require!(
            !is_recorded(&[self]),
            "as_slice",
            "{self:?} needs a gradient; use `Tensor::operation`, or `detach` it"
        );
        Ok(self.elements())
    }

    /// An operation with a gradient of your own. `forward` gets the inputs. `backward` gets them, the result and the result's
    /// gradient, and gives each input's. All that they get is contiguous.
    pub fn operation<const N: usize>(
        name: &'static str,
        inputs: [&Self; N],
        forward: impl FnOnce(&[Self; N]) -> Result<Self>,
        mut backward: impl FnMut(&[Self; N], &Self, &Self) -> Result<[Self; N]> + Send + 'static,
    ) -> Result<Self> {
        let mut kept: [Self; N] = inputs.map(Self::detach);
        for input in &mut kept {
            *input = input.contiguous()?;
        }
        let result: Self = no_grad(|| forward(&kept))?.detach().contiguous()?;
        let (output, mut gradients): (Self, Option<[Self; N]>) = (result.clone(), None);
        Ok(result.record(name, &inputs, move |gradient, index| {
            let all: &[Self; N] = match &mut gradients {
                Some(all) => all,
                none => none.insert(backward(&kept, &output, &gradient.contiguous()?)?),
            };
            let (input, own): (&Self, &Self) = (&kept[index], &all[index]);
            require!(
                own.dtype().is_float() && own.shape() == input.shape(),
                name,
                "the gradient of input {index}, {input:?}, is {own:?}"
            );
            Ok(own.detach())
        }))
    }
}
