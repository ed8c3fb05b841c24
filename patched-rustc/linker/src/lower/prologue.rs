//! The start of a function that has a frame on the data stack: taking the frame, and checking that it fits.

use gpustd_hostcall_protocol::abi::GROWN_STACK;

use super::placeholder;
use crate::llvm::{Block, Builder, Module, Predicate, Value};
use crate::{Error, analysis, symbols};

/// The runtime's function for a frame that does not fit.
#[derive(Clone, Copy)]
pub enum WhenFull {
    Abort(Value),
    Grow(Value),
}

impl WhenFull {
    /// Only a program with a pool of lanes pays for the longer prologue.
    pub fn of(module: &Module<'_>) -> Result<Self, Error> {
        match analysis::calls_to(module, symbols::ENTER_POOL)[..] {
            [] => symbols::runtime(module, symbols::STACK_OVERFLOW).map(Self::Abort),
            _ => symbols::runtime(module, symbols::GROW_STACK).map(Self::Grow),
        }
    }
}

/// Returns the frame. The builder is at the end of a block that should then lead to `body`.
pub fn take(
    module: &Module<'_>,
    builder: &Builder<'_>,
    body: Block,
    bytes: u64,
    when_full: WhenFull,
) -> Value {
    let size: Value = module.context.int(32).constant(bytes as i64);
    match (when_full, symbols::is_runtime(body.function())) {
        (WhenFull::Abort(_), true) => take_frame(module, builder, size),
        (WhenFull::Grow(_), true) => take_frame_off_segments(module, builder, size),
        (WhenFull::Abort(abort), false) => take_or_abort(module, builder, body, size, abort),
        (WhenFull::Grow(grow), false) => take_or_grow(module, builder, body, size, grow),
    }
}

fn stack_left(module: &Module<'_>, builder: &Builder<'_>) -> Value {
    placeholder(
        module,
        builder,
        symbols::STACK_LEFT,
        module.context.int(32),
        &[],
    )
}

fn use_stack(module: &Module<'_>, builder: &Builder<'_>, left: Value) {
    placeholder(
        module,
        builder,
        symbols::USE_STACK,
        module.context.void(),
        &[left],
    );
}

fn take_frame(module: &Module<'_>, builder: &Builder<'_>, size: Value) -> Value {
    placeholder(
        module,
        builder,
        symbols::FRAME,
        module.context.pointer(),
        &[size],
    )
}

/// The runtime's frames are not checked, so on a stack that has grown they go in the red zone.
fn take_frame_off_segments(module: &Module<'_>, builder: &Builder<'_>, size: Value) -> Value {
    let left: Value = stack_left(module, builder);
    let has_grown: Value = builder.compare(
        Predicate::LLVMIntSLE,
        left,
        left.ty().constant(GROWN_STACK.into()),
    );
    use_stack(
        module,
        builder,
        builder.select(has_grown, left.ty().zero(), left),
    );
    take_frame(module, builder, size)
}

/// Leaves the builder in a new block just before `body`, which is reached if the frame fits.
fn take_or_abort(
    module: &Module<'_>,
    builder: &Builder<'_>,
    body: Block,
    size: Value,
    abort: Value,
) -> Value {
    let frame: Value = take_frame(module, builder, size);
    let left: Value = stack_left(module, builder);
    let (fits, full) = (body.insert_before(), body.function().append_block());
    builder.branch_rarely(
        builder.compare(Predicate::LLVMIntSLT, left, left.ty().zero()),
        full,
        fits,
    );
    builder.at_end(full).call(abort, &[]);
    builder.unreachable();
    builder.at_end(fits);
    frame
}

/// As [`take_or_abort`]. The call comes before the new count in the order of the blocks.
fn take_or_grow(
    module: &Module<'_>,
    builder: &Builder<'_>,
    body: Block,
    size: Value,
    grow: Value,
) -> Value {
    let (entry, before) = (body.function().entry(), stack_left(module, builder));
    let (frame, left) = (
        take_frame(module, builder, size),
        stack_left(module, builder),
    );
    // The call's own frames go in the red zone.
    use_stack(module, builder, left.ty().zero());
    let [full, placed] = [(); 2].map(|()| body.insert_before());
    builder.branch_rarely(
        builder.compare(Predicate::LLVMIntSLT, before, size),
        full,
        placed,
    );
    let pair: Value = builder.at_end(full).call(grow, &[before, size]);
    let grown: [Value; 2] = [0, 1].map(|index| builder.member(pair, index));
    builder.jump(placed);
    let [frame, left] = [(frame, grown[0]), (left, grown[1])].map(|(usual, grown)| {
        let chosen: Value = builder.at_end(placed).phi(usual.ty());
        chosen.add_edge(usual, entry);
        chosen.add_edge(grown, full);
        chosen
    });
    use_stack(module, builder, left);
    frame
}
