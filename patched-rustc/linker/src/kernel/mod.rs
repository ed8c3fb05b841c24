//! Kernels. Each `extern "gpu-kernel"` function becomes a body, optimised by itself, inside an
//! entry that gives it a context only if it needs one.

pub mod bulk;
mod checks;
mod computing;
mod defer;
mod entry;
mod inline;
mod items;
mod natural;
mod options;
mod panics;
pub mod rejoin;
mod thread_bound;
mod tiles;

pub use entry::add_entries;
use gpustd_image::{Parameter, plain_name};
use options::Options;

use crate::llvm::{KERNEL_CONVENTION, Machine, Module, Type, Value};
use crate::lower::{data_stack, names};
use crate::{Error, analysis, symbols};

/// Followed by a kernel's name, a static that holds the text of its Rust signature.
const SIGNATURE_PREFIX: &str = "__gpustd_signature_";

/// The runtime's functions that only images with kernels need.
const SUPPORT: [&str; 7] = [
    entry::ENTER,
    entry::STACK,
    entry::LEAVE,
    entry::REPLAY,
    defer::RECORD,
    items::NOTE,
    symbols::UNCAUGHT_PANIC,
];

pub fn is_support(name: &str) -> bool {
    SUPPORT.contains(&name)
}

pub struct Kernel {
    pub record: gpustd_image::Kernel,
    /// Takes the entry's parameters, and the launch's status last.
    body: Value,
    /// For each parameter that is passed by value, the type and alignment of what it points to.
    by_value: Vec<Option<(Type, u32)>>,
    options: Options,
}

/// Turns kernels into bodies. `exported` are those that keep their names.
pub fn prepare(module: &Module<'_>, exported: &[Value]) -> Result<Vec<Kernel>, Error> {
    panics::expose_exits(module);
    let (mut functions, others): (Vec<Value>, Vec<Value>) = module
        .definitions()
        .into_iter()
        .partition(|function| function.convention() == KERNEL_CONVENTION);
    others
        .into_iter()
        .for_each(|function| data_stack::copy_by_value_parameters(module, function));
    functions.sort_by_cached_key(|function| function.name());
    let paths: Vec<String> = functions
        .iter()
        .filter(|function| exported.contains(function))
        .map(|function| function.name())
        .collect();
    let mut kernels: Vec<Kernel> = Vec::new();
    for (function, number) in functions.into_iter().zip(1..) {
        if let Some(call) = analysis::callers(function).first() {
            return Err(Error::unsupported(
                call.function(),
                "a direct call to a kernel",
            ));
        }
        function.replace_uses(
            module
                .context
                .int(64)
                .constant(number)
                .constant_to_pointer(function.ty()),
        );
        let mut kernel = Kernel::new(module, function, &paths);
        if kernels
            .iter()
            .any(|other| other.record.symbol == kernel.record.symbol)
        {
            kernel.record.symbol += &format!("${number}");
            kernel.body.set_name(&body_name(&kernel.record.symbol));
        }
        kernels.push(kernel);
    }
    let bodies: Vec<Value> = kernels.iter().map(|kernel| kernel.body).collect();
    thread_bound::run(module, &bodies);
    let machine = Machine::gpu();
    inline::run(module, &machine, &bodies);
    let tiled = || {
        kernels
            .iter()
            .filter(|kernel| kernel.record.limits.has_tiles())
    };
    tiled().try_for_each(tiles::check)?;
    bulk::spare_computing_kernels(module, &bodies);
    items::place_notes(module)?;
    for &body in &bodies {
        inline::optimise(module, &machine, body);
        checks::run(module, &machine, body);
    }
    tiled().for_each(|kernel| tiles::part_panics(module, kernel.body));
    // Without std, a panic goes to the crate's own handler, which must run where the panic is.
    if module.function(symbols::UNCAUGHT_PANIC).is_some() {
        for body in bodies {
            defer::run(module, &machine, body)?;
        }
    }
    tiled().try_for_each(|kernel| tiles::finish(module, &machine, kernel))?;
    items::inline_notes(module);
    Ok(kernels)
}

impl Kernel {
    /// `paths` are the names of the exported kernels.
    fn new(module: &Module<'_>, function: Value, paths: &[String]) -> Self {
        let (layout, name) = (module.layout(), function.name());
        let exported = paths.contains(&name);
        // `#[kernel]` exports a path. Its entry has the plain name unless another kernel shares that.
        let is_namesake = |path: &String| *path != name && plain_name(path) == plain_name(&name);
        let entry = match paths.iter().any(is_namesake) {
            true => &name,
            false => plain_name(&name),
        };
        let (options, limits) =
            Options::read(&take_record(module, options::PREFIX, &name).unwrap_or_default());
        let types = function.content_type().parameters();
        let by_value: Vec<_> = (0..types.len())
            .map(|index| {
                if options.is_tensor_map(index) {
                    let Parameter { size, align } = Parameter::TENSOR_MAP;
                    return Some((module.context.int(8).array(size.into()), align));
                }
                function.by_value(index).map(|ty| {
                    (
                        ty,
                        function.parameter_alignment(index).max(layout.align(ty)),
                    )
                })
            })
            .collect();
        let parameters = std::iter::zip(&types, &by_value).map(|(&ty, by_value)| {
            let (ty, align) = by_value.unwrap_or((ty, layout.align(ty)));
            Parameter {
                size: layout.size(ty) as u32,
                align,
            }
        });
        let record = gpustd_image::Kernel {
            symbol: if exported && names::is_valid_entry(entry) {
                entry.to_owned()
            } else {
                names::symbol(&name)
            },
            part: 0,
            parameters: parameters.collect(),
            signature: take_record(module, SIGNATURE_PREFIX, &name)
                .and_then(|bytes| String::from_utf8(bytes).ok()),
            limits,
            needs_context: false,
            name: if exported {
                name
            } else {
                symbols::demangle(&name)
            },
        };

        data_stack::copy_by_value_parameters(module, function);
        panics::let_unwind(module, function);
        let signature = module
            .context
            .void()
            .function(&[types, vec![module.context.pointer()]].concat());
        let body = module.add_function(&body_name(&record.symbol), signature);
        body.set_tag(symbols::CRATE, &symbols::crate_of(function));
        body.set_tag(symbols::KERNEL_BODY, "");
        if limits.has_tiles() {
            body.set_tag(symbols::TILES, "");
        }
        body.add("convergent");
        body.set_personality(function.personality());
        function.move_body_to(body);
        for (index, (old, new)) in
            std::iter::zip(function.parameters(), body.parameters()).enumerate()
        {
            old.replace_uses(new);
            body.copy_parameter_attribute(function, index, "align");
        }
        function.delete();
        Self {
            record,
            body,
            by_value,
            options,
        }
    }
}

/// The bytes of a static that describes the kernel. None if there is none, or if they are all zero.
fn take_record(module: &Module<'_>, prefix: &str, kernel: &str) -> Option<Vec<u8>> {
    let variable = module.variable(&format!("{prefix}{kernel}"))?;
    variable.set_name("signature");
    let contents = variable.initialiser()?;
    if contents.has_members() {
        contents.operand(0)
    } else {
        contents
    }
    .as_bytes()
}

/// The symbol of the body of the kernel whose entry is `symbol`.
pub fn body_name(symbol: &str) -> String {
    format!("{}body_{symbol}", symbols::PREFIX)
}
