//! Operations on each element.

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, Disjoint, Lane, fast};
use half::{bf16, f16};

use crate::halves::{fetch, own_runs, put, turns};
use crate::run::{RUN, Run, each, load_apart, produce, zip};
use crate::scalar::{Half, Real, Scalar, Wide};
use crate::walk::Walk;

/// What `map` makes of the elements `x`, `y` and `z`, and the numbers `p` and `q`. A *slope* is `y` times a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceCopy)]
#[repr(u32)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Maximum,
    Minimum,
    /// `x * y + z`
    MulAdd,
    /// `x * p + q`
    Affine,
    /// `x` within `p..=q`.
    Clamp,
    Abs,
    Relu,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    /// Equal, or both NaN.
    Same,
    /// `y` where `x` is not zero, else `z`.
    Choose,
    // The rest are for floats.
    Div,
    Sigmoid,
    Silu,
    GeluTanh,
    AbsSlope,
    ClampSlope,
    ReluSlope,
    /// From the result.
    SigmoidSlope,
    /// From the result.
    TanhSlope,
    SiluSlope,
    GeluTanhSlope,
    /// `z` where `x` is greater than `y`, and half of it where they are equal.
    GreaterShare,
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    fast::recip(1.0 + fast::exp(-x))
}

/// GELU's approximation is `x * sigmoid(x * (LINEAR + CUBIC * x²))`.
const LINEAR: f32 = 1.595_769;
const CUBIC: f32 = LINEAR * 0.044_715;

#[inline(always)]
fn gelu_tanh(x: f32) -> f32 {
    x * sigmoid(x * (x * x).mul_add(CUBIC, LINEAR))
}

#[inline(always)]
fn gelu_tanh_slope(x: f32) -> f32 {
    let gate: f32 = sigmoid(x * (x * x).mul_add(CUBIC, LINEAR));
    (x * gate * (1.0 - gate)).mul_add((x * x).mul_add(3.0 * CUBIC, LINEAR), gate)
}

#[inline(always)]
fn relu_slope(x: f32, y: f32) -> f32 {
    if x <= 0.0 { 0.0 } else { y }
}

/// The choice is made once for the whole run.
macro_rules! choose {
    ($op:expr, $runs:expr, |$x:ident, $y:ident, $z:ident| { $($name:ident => $value:expr,)* } else $rest:expr) => {
        match $op {
            $(Op::$name => each(|place| {
                #[allow(unused_variables)]
                let ($x, $y, $z) = ($runs[0][place], $runs[1][place], $runs[2][place]);
                $value
            }),)*
            _ => $rest,
        }
    };
}

pub trait Operand: Wide {
    fn only_for_floats(op: Op, runs: [Run<Self>; 3], numbers: [Self; 2]) -> Run<Self>;
}

impl Operand for i64 {
    #[inline(always)]
    fn only_for_floats(_: Op, _: [Run<i64>; 3], _: [i64; 2]) -> Run<i64> {
        panic!("the operation needs floats")
    }
}

impl Operand for f32 {
    #[inline(always)]
    fn only_for_floats(op: Op, runs: [Run<f32>; 3], [p, q]: [f32; 2]) -> Run<f32> {
        choose!(op, runs, |x, y, z| {
            Div => x / y,
            Sigmoid => sigmoid(x),
            Silu => x * sigmoid(x),
            GeluTanh => gelu_tanh(x),
            AbsSlope => if x == 0.0 { 0.0 } else { y * x.signum() },
            ClampSlope => if p <= x && x <= q { y } else { 0.0 },
            ReluSlope => relu_slope(x, y),
            SigmoidSlope => y * x * (1.0 - x),
            TanhSlope => y * (1.0 - x * x),
            SiluSlope => y * sigmoid(x) * x.mul_add(1.0 - sigmoid(x), 1.0),
            GeluTanhSlope => y * gelu_tanh_slope(x),
            GreaterShare => if x == y { 0.5 * z } else if x < y { 0.0 } else { z },
        } else [0.0; RUN])
    }
}

/// An input that the operation does not have is empty, with strides of zero.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>, <i64>))]
pub fn map<T: Scalar<Wide: Operand>>(
    op: Op,
    numbers: [f64; 2],
    walk: Walk,
    a: &[T],
    b: &[T],
    c: &[T],
    mut out: Chunks<T>,
) {
    produce(&mut out, |first, count| {
        let offsets: [usize; 3] = walk.offsets(first);
        let runs: [Run<T::Wide>; 3] = [
            load_apart(a, offsets[0], walk.step(0), count),
            load_apart(b, offsets[1], walk.step(1), count),
            load_apart(c, offsets[2], walk.step(2), count),
        ];
        let (p, q): (T::Wide, T::Wide) = (Wide::from_f64(numbers[0]), Wide::from_f64(numbers[1]));
        let zero: T::Wide = Wide::ZERO;
        let truth = |is_true: bool| if is_true { Wide::ONE } else { zero };
        choose!(op, runs, |x, y, z| {
            Add => x.plus(y),
            Sub => x.minus(y),
            Mul => x.times(y),
            Maximum => x.greater(y),
            Minimum => x.lesser(y),
            MulAdd => x.times(y).plus(z),
            Affine => x.times(p).plus(q),
            Clamp => x.greater(p).lesser(q),
            Abs => if x <= zero { zero.minus(x) } else { x },
            Relu => if x <= zero { zero } else { x },
            Equal => truth(x == y),
            Unequal => truth(x != y),
            Less => truth(x < y),
            LessOrEqual => truth(x <= y),
            Same => truth(x == y || x.is_nan() && y.is_nan()),
            Choose => if x != zero { y } else { z },
        } else Operand::only_for_floats(op, runs, [p, q]))
    });
}

/// The operations of `map_halves`, which networks apply to their largest tensors.
pub const QUICK: [Op; 5] = [
    Op::Add,
    Op::Relu,
    Op::ReluSlope,
    Op::GeluTanh,
    Op::GeluTanhSlope,
];

/// The same for inputs in the output's order.
///
/// # Safety
///
/// The launch suits `halves::own_runs`.
#[gpustd::kernel(instances(<bf16>, <f16>), max_lanes = 256)]
pub unsafe fn map_halves<T: Half>(lane: Lane, op: Op, a: &[T], b: &[T], mut out: Disjoint<T>) {
    let own = own_runs(lane);
    let (a, b) = (
        turns(|turn| fetch(a, own[turn])),
        turns(|turn| fetch(b, own[turn])),
    );
    turns(
        #[inline(always)]
        |turn| {
            let (x, y): (Run<f32>, Run<f32>) = (a[turn].widen(), b[turn].widen());
            let result: Run<f32> = match op {
                Op::Add => zip(x, y, f32::plus),
                Op::Relu => zip(x, x, relu_slope),
                Op::ReluSlope => zip(x, y, relu_slope),
                Op::GeluTanh => each(|place| gelu_tanh(x[place])),
                _ => zip(x, y, |x, y| y * gelu_tanh_slope(x)),
            };
            // SAFETY: the caller's promise.
            unsafe { put(&mut out, own[turn], result) };
        },
    );
}

/// The functions that are calls, which would cost `map` registers.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(u32)]
pub enum Function {
    Exp,
    Ln,
    Sqrt,
    Tanh,
    Sin,
    Cos,
    Power,
    Gelu,
    GeluDerivative,
}

/// The share of a normal distribution that lies below `x`.
#[inline(always)]
fn normal_share(x: f32) -> f32 {
    0.5 * libm::erfcf(-x * std::f32::consts::FRAC_1_SQRT_2)
}

#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn apply<T: Real>(function: Function, exponent: f32, values: &[T], mut out: Disjoint<T>) {
    const PEAK: f32 = 0.398_942_3;

    for (index, result) in out.iter_mut() {
        let x: f32 = values[index].widen();
        *result = T::narrow(match function {
            Function::Exp => x.exp(),
            Function::Ln => x.ln(),
            Function::Sqrt => x.sqrt(),
            Function::Tanh => x.tanh(),
            Function::Sin => x.sin(),
            Function::Cos => x.cos(),
            Function::Power => x.powf(exponent),
            Function::Gelu => x * normal_share(x),
            Function::GeluDerivative => normal_share(x) + x * PEAK * fast::exp(-0.5 * x * x),
        });
    }
}
