//! Every operation, on awkward shapes and on those that take each kernel's fast way.

use gpustd_nn::{DType, Mask, Result, Tensor, Window};

#[derive(Clone, Copy)]
pub enum Input {
    /// From -2 to 2, evenly spaced and shuffled. A small step then crosses no kink of `relu` or `max`.
    Signed(&'static [usize]),
    /// The same, moved away from zero. So many numbers would otherwise lie within a step of it.
    Apart(&'static [usize]),
    /// The same, from 0.5 to 2.5.
    Positive(&'static [usize]),
    /// Indices below that number.
    Below(usize, &'static [usize]),
}

use Input::{Apart, Below, Positive, Signed};

impl Input {
    pub fn make(self, dtype: DType) -> Result<Tensor> {
        let spread = |shape: &[usize], width: f64, least: f64| {
            let step: f64 =
                width / shape.iter().product::<usize>().next_multiple_of(2).max(2) as f64;
            Tensor::randperm(shape.iter().product())?
                .to_dtype(DType::F32)?
                .affine(step, least + step / 2.0)?
                .reshape(shape)?
                .to_dtype(dtype)
        };
        match self {
            Signed(shape) => spread(shape, 4.0, -2.0),
            Apart(shape) => {
                let near: Tensor = spread(shape, 4.0, -2.0)?;
                near.add(&near.affine(1e3, 0.0)?.clamp(-0.1, 0.1)?)
            }
            Positive(shape) => spread(shape, 2.0, 0.5),
            Below(bound, shape) => Tensor::randint(bound, shape),
        }
    }
}

pub struct Case {
    /// The same in PyTorch, with inputs called `a`, `b` and `c`.
    pub python: &'static str,
    pub inputs: &'static [Input],
    pub run: fn(&[Tensor]) -> Result<Tensor>,
}

macro_rules! cases {
    ($($python:literal, [$($name:ident: $input:expr),*] => $run:expr;)*) => {
        &[$(Case {
            python: $python,
            inputs: &[$($input),*],
            run: |inputs| {
                let [$($name),*] = inputs else { unreachable!("each input has a name") };
                $run
            },
        }),*]
    };
}

const ODD: Input = Signed(&[3, 5, 7]);
const EVEN: Input = Signed(&[3, 4, 16]);
const ABOVE_ZERO: Input = Positive(&[5, 7]);
const THREE: Window = Window::new([3, 3]).padding([1, 1]);
const SKEWED: Window = Window::new([3, 2])
    .stride([2, 1])
    .padding([1, 0])
    .dilation([1, 2]);

pub const CASES: &[Case] = cases! {
    "a + b", [a: ODD, b: Signed(&[5, 1])] => a + b;
    "a - b", [a: Signed(&[3, 1, 16]), b: Signed(&[4, 16])] => a - b;
    "a * b", [a: EVEN, b: Signed(&[])] => a * b;
    "a * a.permute(1, 0)", [a: Signed(&[16, 16])] => a * &a.t()?;
    "a / b", [a: ODD, b: ABOVE_ZERO] => a / b;
    "-((a + 1.5) * 3 - 2) / 4", [a: ODD] => a.add(1.5)?.affine(3.0, -2.0)?.neg()?.div(4.0);
    "a * b + c", [a: EVEN, b: Signed(&[16]), c: Signed(&[4, 1])] => a.mul_add(b, c);
    "torch.maximum(a, b)", [a: Signed(&[4, 6]), b: Signed(&[6])] => a.maximum(b);
    "torch.minimum(a, b)", [a: Signed(&[4, 6]), b: Signed(&[6])] => a.minimum(b);
    "torch.where(a > 0, b, a)", [a: ODD, b: Signed(&[7])] => a.masked_fill(&a.gt(0.0)?, b);
    "torch.stack([a == b, a != b, a < b, a <= b, a > b, a >= b])", [a: Below(3, &[9]), b: Below(3, &[4, 1])] =>
        Tensor::stack(&[&a.eq(b)?, &a.ne(b)?, &a.lt(b)?, &a.le(b)?, &a.gt(b)?, &a.ge(b)?], 0);
    "((a - b) * a).abs().sum(0)", [a: Below(99, &[5, 9]), b: Below(99, &[9])] => a.sub(b)?.mul(a)?.abs()?.sum(&[0]);
    "a.exp()", [a: ODD] => a.exp();
    "a.t().log()", [a: ABOVE_ZERO] => a.t()?.ln();
    "a[:, 1:4].sqrt()", [a: ABOVE_ZERO] => a.narrow(1, 1, 3)?.sqrt();
    "a.sin()", [a: ODD] => a.sin();
    "a.cos()", [a: ODD] => a.cos();
    "a.tanh()", [a: ODD] => a.tanh();
    "a ** -1.5", [a: ABOVE_ZERO] => a.powf(-1.5);
    "a ** 3", [a: ODD] => a.powf(3.0);
    "a.abs()", [a: ODD] => a.abs();
    "a.clamp(-1, 0.5)", [a: EVEN] => a.clamp(-1.0, 0.5);
    "a.relu()", [a: ODD] => a.relu();
    "a.relu() + b", [a: Apart(&[9, 1000]), b: Positive(&[9, 1000])] => a.relu()?.add(b);
    "a.sigmoid()", [a: ODD] => a.sigmoid();
    "F.silu(a)", [a: ODD] => a.silu();
    "F.gelu(a)", [a: ODD] => a.gelu();
    "F.gelu(a, approximate='tanh')", [a: EVEN] => a.gelu_tanh();
    "a.permute(2, 0, 1).reshape(21, 5)", [a: ODD] => a.permute(&[2, 0, 1])?.reshape(&[21, 5]);
    "a[:, -2].unsqueeze(1).expand(2, 3, 4, 7).flatten(1, 2)", [a: ODD] => a.select(1, -2)?.unsqueeze(1)?.broadcast_to(&[2, 3, 4, 7])?.flatten(1, 2);
    "a.split(3, -1)[2].squeeze(2)", [a: ODD] => a.split(-1, 3)?[2].squeeze(2);
    "torch.cat([a, b, a], 1)", [a: ODD, b: Signed(&[3, 2, 7])] => Tensor::cat(&[a, b, a], 1);
    "torch.cat([a, b], -1)", [a: EVEN, b: Signed(&[3, 4, 1])] => Tensor::cat(&[a, b], -1);
    "torch.cat([a, b])", [a: Signed(&[0, 3]), b: Signed(&[2, 3])] => Tensor::cat(&[a, b], 0);
    "torch.stack([a, b], -1)", [a: EVEN, b: EVEN] => Tensor::stack(&[a, b], -1);
    "F.pad(a, (2, 1))", [a: ODD] => a.pad(-1, 2, 1);
    "a[:, b]", [a: ODD, b: Below(5, &[2, 6])] => a.index_select(1, b);
    "F.embedding(b, a)", [a: Signed(&[37, 16]), b: Below(37, &[3, 201])] => a.embedding(b);
    "a.gather(1, b)", [a: ODD, b: Below(5, &[3, 8, 7])] => a.gather(1, b);
    "a.sum(1)", [a: ODD] => a.sum(&[1]);
    "a.sum((0, 2))", [a: EVEN] => a.sum(&[0, 2]);
    "a.permute(2, 0, 1).sum((0, 2))", [a: ODD] => a.permute(&[2, 0, 1])?.sum(&[0, 2]);
    "a.sum(0)", [a: Signed(&[0, 3])] => a.sum(&[0]);
    "a.sum()", [a: Positive(&[8, 1031])] => a.sum_all();
    "a.mean(0)", [a: Positive(&[1100, 8])] => a.mean(&[0]);
    "a.mean(0)", [a: Positive(&[777, 136])] => a.mean(&[0]);
    "a.mean()", [a: Positive(&[1237])] => a.mean_all();
    "a.var((0, 1))", [a: ODD] => a.var(&[0, 1], 1);
    "a.amax(-1)", [a: Signed(&[1, 264])] => a.max(&[-1]);
    "a.amin((0, 2))", [a: ODD] => a.min(&[0, 2]);
    "a.argmax(1)", [a: Signed(&[3, 1001])] => a.argmax(1);
    "a.argmin(0)", [a: Below(4, &[9, 5])] => a.argmin(0);
    "a @ b", [a: Signed(&[65, 17]), b: Signed(&[17, 67])] => a.matmul(b);
    "a @ b", [a: Signed(&[2, 1, 3, 5]), b: Signed(&[3, 5, 4])] => a.matmul(b);
    "a @ b", [a: Signed(&[7]), b: Signed(&[2, 7, 3])] => a.matmul(b);
    "a @ b", [a: ODD, b: Signed(&[7])] => a.matmul(b);
    "a @ b", [a: Signed(&[3, 0]), b: Signed(&[0, 2])] => a.matmul(b);
    "a @ b", [a: Signed(&[3, 1100]), b: Signed(&[1100, 2])] => a.matmul(b);
    "a @ b", [a: Signed(&[131, 77]), b: Signed(&[77, 263])] => a.matmul(b);
    "a.t() @ b.t()", [a: Signed(&[72, 136]), b: Signed(&[40, 72])] => a.t()?.matmul(&b.t()?);
    "a @ b.mT", [a: Signed(&[3, 70, 64]), b: Signed(&[3, 128, 64])] => a.matmul(&b.t()?);
    "F.linear(a, b, c)", [a: ODD, b: Signed(&[4, 7]), c: Signed(&[4])] => a.linear(b, Some(c));
    "F.linear(a, b, c)", [a: Signed(&[2, 350, 136]), b: Signed(&[24, 136]), c: Signed(&[24])] => a.linear(b, Some(c));
    "F.linear(a, b, c)", [a: Signed(&[8600, 8]), b: Signed(&[136, 8]), c: Signed(&[136])] => a.linear(b, Some(c));
    "a @ b", [a: Signed(&[8600, 8]), b: Signed(&[8, 136])] => a.matmul(b);
    "a.softmax(1)", [a: ODD] => a.softmax(1);
    "a.softmax(-1)", [a: Signed(&[2, 5003])] => a.softmax(-1);
    "a.log_softmax(-1)", [a: EVEN] => a.log_softmax(-1);
    "F.layer_norm(a, (7,), b, c)", [a: ODD, b: Signed(&[7]), c: Signed(&[7])] => a.layer_norm(b, c, 1e-5);
    "F.layer_norm(a, (264,), b, c)", [a: Positive(&[37, 264]), b: Signed(&[264]), c: Signed(&[264])] => a.layer_norm(b, c, 1e-5);
    "F.layer_norm(a, (1024,), b, c)", [a: Signed(&[3, 1024]), b: Signed(&[1024]), c: Signed(&[1024])] => a.layer_norm(b, c, 1e-5);
    "F.layer_norm(a, (72,), b, c) + a", [a: Signed(&[601, 72]), b: Signed(&[72]), c: Signed(&[72])] => a.layer_norm(b, c, 1e-5)?.add(a);
    "F.mse_loss(a, b)", [a: ODD, b: ODD] => a.mse(b);
    "F.cross_entropy(a.flatten(0, 1), b.flatten())", [a: ODD, b: Below(7, &[3, 5])] => a.cross_entropy(b);
    "F.cross_entropy(a, b.masked_fill(b < 100, -100))", [a: Signed(&[9, 301]), b: Below(301, &[9])] => a.cross_entropy(&b.masked_fill(&b.lt(100.0)?, -100.0)?);
    "F.cross_entropy(F.linear(a / 8, b), c)", [a: Signed(&[40, 24]), b: Signed(&[157, 24]), c: Below(157, &[40])] => a.div(8.0)?.linear_cross_entropy(b, c);
    "F.conv2d(a, b, c, (2, 1), (1, 0), (1, 2))", [a: Signed(&[2, 3, 7, 6]), b: Signed(&[5, 3, 3, 2]), c: Signed(&[5])] => a.conv2d(b, Some(c), SKEWED);
    "F.conv2d(a, b, padding=1)", [a: Signed(&[2, 16, 9, 8]), b: Signed(&[24, 16, 3, 3])] => a.conv2d(b, None, THREE);
    "F.max_pool2d(a, (3, 2), (2, 1), (1, 0), (1, 2))", [a: Signed(&[2, 3, 7, 6])] => a.max_pool2d(SKEWED);
    "F.max_pool2d(a, 3, 2, 1)", [a: Signed(&[2, 8, 5, 6])] => a.max_pool2d(THREE.stride([2, 2]));
    "F.avg_pool2d(a, 3, 2, 1)", [a: Signed(&[2, 3, 7, 6])] => a.avg_pool2d(THREE.stride([2, 2]));
    "attention(a, b, c, is_causal=True)", [a: ODD, b: ODD, c: Signed(&[3, 5, 2])] => a.attention(b, c, Mask::Causal);
    "attention(a, b, b, c)", [a: ODD, b: Signed(&[3, 4, 7]), c: Signed(&[5, 4])] => a.attention(b, b, Mask::Added(c));
    "self_attention(a, 2, True)", [a: Signed(&[2, 5, 18])] => a.self_attention(2, Mask::Causal, None);
    "self_attention(a, 2, True)", [a: Signed(&[2, 128, 384])] => a.self_attention(2, Mask::Causal, None);
    "self_attention(a, 1, True)", [a: Signed(&[1, 256, 192])] => a.self_attention(1, Mask::Causal, None);
    "self_attention(a, 1, False)", [a: Signed(&[1, 256, 192])] => a.self_attention(1, Mask::None, None);
};
