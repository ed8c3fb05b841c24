//! Arithmetic and comparisons on each element, with broadcasting.

use gpustd::host::View;
use gpustd_nn_kernels::map::{Op, QUICK, map, map_halves};
use gpustd_nn_kernels::walk::Walk;

use super::create::check_number;
use crate::dtype::{DType, Element, with_type};
use crate::error::{Result, invalid, require};
use crate::layout::{Layout, common_shape, walk};
use crate::scope::settings;
use crate::tensor::{Tensor, cover_halves};

/// The right side of an operation: a `&Tensor` or an `f64`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// It is broadcast together with the left side.
    Tensor(&'a Tensor),
    /// It goes with every element.
    Number(f64),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<f64> for Operand<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl Operand<'_> {
    fn beside(self, operation: &'static str, left: &Tensor) -> Result<Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor.clone()),
            Self::Number(number) => {
                check_number(operation, number, left.dtype())?;
                Tensor::full(&[], number, left.dtype())
            }
        }
    }
}

fn operands<'a, T: Element>(inputs: &[&'a Tensor]) -> [View<'a, T>; 3] {
    [0, 1, 2].map(|index| {
        inputs
            .get(index)
            .map_or_else(|| inputs[0].no_elements(), |input| input.elements())
    })
}

/// Applies `op` to one, two or three tensors, and records nothing. The result keeps the order in memory of the first that has
/// its shape, so pictures stay as convolutions like them.
pub fn combine(
    operation: &'static str,
    op: Op,
    numbers: [f64; 2],
    inputs: &[&Tensor],
) -> Result<Tensor> {
    let first: &Tensor = inputs[0];
    if let Some(other) = inputs.iter().find(|other| other.dtype() != first.dtype()) {
        let may_widen: bool =
            settings().cast.is_some() && inputs.iter().all(|input| input.dtype().is_float());
        require!(
            may_widen,
            operation,
            "{first:?} and {other:?} have different types; convert one with `to_dtype`"
        );
        let wide: Vec<Tensor> = inputs
            .iter()
            .map(|input| input.detach().to_dtype(DType::F32))
            .collect::<Result<_>>()?;
        return combine(
            operation,
            op,
            numbers,
            &wide.iter().collect::<Vec<&Tensor>>(),
        );
    }
    require!(
        first.dtype() != DType::U8,
        operation,
        "{first:?} has no arithmetic; convert it with `to_dtype`"
    );
    numbers
        .iter()
        .try_for_each(|&number| check_number(operation, number, first.dtype()))?;
    let shape: Option<Vec<usize>> = inputs.iter().try_fold(Vec::new(), |shape, input| {
        common_shape(&shape, input.shape())
    });
    let shape: Vec<usize> = shape.ok_or_else(|| {
        let described: Vec<String> = inputs.iter().map(|input| format!("{input:?}")).collect();
        invalid!(
            operation,
            "cannot broadcast {} together",
            described.join(" and ")
        )
    })?;
    let order: Option<Vec<usize>> = inputs
        .iter()
        .filter(|input| input.shape() == shape)
        .find_map(|input| input.layout.dense_order());
    let order: Vec<usize> = order.unwrap_or_else(|| (0..shape.len()).collect());
    let layout: Layout = Layout::in_order(operation, &shape, order.iter().copied())?;
    let sources: Vec<Layout> = inputs
        .iter()
        .filter_map(|input| input.layout.broadcast(&shape))
        .collect();
    let walk: Walk = walk(&sources.iter().collect::<Vec<&Layout>>(), order.into_iter());
    let is_whole = |(index, input): (usize, &&Tensor)| {
        walk.step(index) == 1 && input.has_whole_runs(layout.len())
    };
    if QUICK.contains(&op) && walk.rank == 1 && inputs.iter().enumerate().all(is_whole) {
        return with_type!(half T = first.dtype() => Tensor::make::<T>(layout, |out| {
            let [a, b, _] = operands(inputs);
            // SAFETY: the grid comes from `cover_halves`.
            unsafe { map_halves::<T>::launch(cover_halves(out.len()), op, &a, &b, out) }
        }));
    }
    with_type!(number T = first.dtype() => {
        let [a, b, c] = operands(inputs);
        Tensor::make_runs::<T>(layout, walk.sizes[0] as usize, |grid, out| map::<T>::launch(grid, op, numbers, walk, &a, &b, &c, out))
    })
}

/// The same within a gradient, whose type is that of the result: the other inputs take it.
pub fn slope(op: Op, numbers: [f64; 2], inputs: &[&Tensor], gradient: &Tensor) -> Result<Tensor> {
    let alike: Vec<Tensor> = inputs
        .iter()
        .map(|input| input.to_dtype(gradient.dtype()))
        .collect::<Result<_>>()?;
    combine(
        "backward",
        op,
        numbers,
        &alike.iter().chain([gradient]).collect::<Vec<&Tensor>>(),
    )
}

pub const NONE: [f64; 2] = [0.0; 2];

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident = $op:ident, $is_swapped:literal;)*) => {$(
        $(#[$doc])*
        pub fn $name<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
            self.compare(stringify!($name), Op::$op, other.into(), $is_swapped)
        }
    )*};
}

impl Tensor {
    /// `self * factor + addend`.
    pub fn affine(&self, factor: f64, addend: f64) -> Result<Self> {
        self.scaled("affine", factor, addend)
    }

    fn scaled(&self, operation: &'static str, factor: f64, addend: f64) -> Result<Self> {
        let result: Self = combine(operation, Op::Affine, [factor, addend], &[self])?;
        Ok(result.record(operation, &[self], move |gradient, _| {
            if factor == 1.0 {
                Ok(gradient.clone())
            } else {
                gradient.mul(factor)
            }
        }))
    }

    /// `-self`.
    pub fn neg(&self) -> Result<Self> {
        self.scaled("neg", -1.0, -0.0)
    }

    /// `self + other`. Integers wrap.
    pub fn add<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        match other.into() {
            Operand::Number(number) => self.scaled("add", 1.0, number),
            Operand::Tensor(other) => Ok(combine("add", Op::Add, NONE, &[self, other])?.record(
                "add",
                &[self, other],
                |gradient, _| Ok(gradient.clone()),
            )),
        }
    }

    /// `self - other`.
    pub fn sub<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        let back = |gradient: &Self, index: usize| {
            if index == 0 {
                Ok(gradient.clone())
            } else {
                gradient.neg()
            }
        };
        match other.into() {
            Operand::Number(number) => self.scaled("sub", 1.0, -number),
            Operand::Tensor(other) => Ok(combine("sub", Op::Sub, NONE, &[self, other])?.record(
                "sub",
                &[self, other],
                back,
            )),
        }
    }

    /// `self * other`.
    pub fn mul<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        match other.into() {
            Operand::Number(number) => self.scaled("mul", number, -0.0),
            Operand::Tensor(other) => {
                let others: [Self; 2] = [other.clone(), self.clone()];
                let back = move |gradient: &Self, index: usize| {
                    slope(Op::Mul, NONE, &[&others[index]], gradient)
                };
                Ok(combine("mul", Op::Mul, NONE, &[self, other])?.record(
                    "mul",
                    &[self, other],
                    back,
                ))
            }
        }
    }

    /// `self / other`, for floats.
    pub fn div<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.require_float("div")?;
        let other: &Self = match other.into() {
            Operand::Number(number) => return self.scaled("div", number.recip(), -0.0),
            Operand::Tensor(other) => other,
        };
        let result: Self = combine("div", Op::Div, NONE, &[self, other])?;
        let (quotient, divisor): (Self, Self) = (result.clone(), other.clone());
        Ok(
            result.record("div", &[self, other], move |gradient, index| {
                let share: Self = gradient.div(&divisor.to_dtype(gradient.dtype())?)?;
                if index == 0 {
                    Ok(share)
                } else {
                    share.mul(&quotient)?.neg()
                }
            }),
        )
    }

    /// `self * factor + addend`, in one pass.
    pub fn mul_add(&self, factor: &Self, addend: &Self) -> Result<Self> {
        let (inputs, others): ([&Self; 3], [Self; 2]) =
            ([self, factor, addend], [factor.clone(), self.clone()]);
        Ok(combine("mul_add", Op::MulAdd, NONE, &inputs)?.record(
            "mul_add",
            &inputs,
            move |gradient, index| match others.get(index) {
                Some(other) => slope(Op::Mul, NONE, &[other], gradient),
                None => Ok(gradient.clone()),
            },
        ))
    }

    /// The greater of each pair, or a NaN if either is one.
    pub fn maximum<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.extreme("maximum", Op::Maximum, other.into())
    }

    /// The lesser of each pair, or a NaN if either is one.
    pub fn minimum<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.extreme("minimum", Op::Minimum, other.into())
    }

    fn extreme(&self, operation: &'static str, op: Op, other: Operand<'_>) -> Result<Self> {
        let other: Self = other.beside(operation, self)?;
        let both: [Self; 2] = [self.clone(), other.clone()];
        Ok(combine(operation, op, NONE, &[self, &other])?.record(
            operation,
            &[self, &other],
            move |gradient, index| {
                let greater: usize = if op == Op::Maximum { index } else { 1 - index };
                slope(
                    Op::GreaterShare,
                    NONE,
                    &[&both[greater], &both[1 - greater]],
                    gradient,
                )
            },
        ))
    }

    fn compare(
        &self,
        operation: &'static str,
        op: Op,
        other: Operand<'_>,
        is_swapped: bool,
    ) -> Result<Self> {
        let mut sides: [Self; 2] = [self.detach(), other.beside(operation, self)?.detach()];
        if sides.iter().all(|side| side.dtype() == DType::U8) {
            sides = [
                sides[0].to_dtype(DType::F32)?,
                sides[1].to_dtype(DType::F32)?,
            ];
        }
        let [left, right] = &sides;
        combine(
            operation,
            op,
            NONE,
            &if is_swapped {
                [right, left]
            } else {
                [left, right]
            },
        )?
        .to_dtype(DType::U8)
    }

    comparisons! {
        /// A `u8` mask of where `self == other`.
        eq = Equal, false;
        /// A `u8` mask of where `self != other`.
        ne = Unequal, false;
        /// A `u8` mask of where `self < other`.
        lt = Less, false;
        /// A `u8` mask of where `self <= other`.
        le = LessOrEqual, false;
        /// A `u8` mask of where `self > other`.
        gt = Less, true;
        /// A `u8` mask of where `self >= other`.
        ge = LessOrEqual, true;
    }

    /// This tensor, with `other` in the places where the `u8` mask is not 0.
    pub fn masked_fill<'a>(&self, mask: &Self, other: impl Into<Operand<'a>>) -> Result<Self> {
        require!(
            mask.dtype() == DType::U8,
            "masked_fill",
            "the mask for {self:?} is {mask:?}, and must be u8"
        );
        let (other, mask): (Self, Self) = (
            other.into().beside("masked_fill", self)?,
            mask.to_dtype(self.dtype())?,
        );
        let result: Self = combine("masked_fill", Op::Choose, NONE, &[&mask, &other, self])?;
        Ok(
            result.record("masked_fill", &[self, &other], move |gradient, index| {
                let (mask, zero): (Self, Self) = (
                    mask.to_dtype(gradient.dtype())?,
                    Self::zeros(&[], gradient.dtype())?,
                );
                combine(
                    "backward",
                    Op::Choose,
                    NONE,
                    &if index == 0 {
                        [&mask, &zero, gradient]
                    } else {
                        [&mask, gradient, &zero]
                    },
                )
            }),
        )
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<'a, R: Into<Operand<'a>>> std::ops::$trait<R> for &Tensor {
            type Output = Result<Tensor>;

            fn $method(self, other: R) -> Result<Tensor> {
                Tensor::$method(self, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
