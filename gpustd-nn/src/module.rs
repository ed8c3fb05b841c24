//! Models, as trees of named parameters.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::dtype::DType;
use crate::error::{Result, require};
use crate::parameter::Parameter;
use crate::tensor::Tensor;
use crate::weights;

/// Goes through a module's parts.
pub struct Visitor {
    path: Vec<String>,
    found: Vec<(String, Parameter)>,
    is_training: Option<bool>,
}

impl Visitor {
    /// Visits a part. Its parameters' names get this one in front, with a dot.
    pub fn part(&mut self, name: impl ToString, part: &(impl Module + ?Sized)) {
        self.path.push(name.to_string());
        part.visit(self);
        self.path.pop();
    }
}

/// Every name of every parameter.
pub fn visit(
    module: &(impl Module + ?Sized),
    is_training: Option<bool>,
) -> Vec<(String, Parameter)> {
    let mut visitor = Visitor {
        path: Vec::new(),
        found: Vec::new(),
        is_training,
    };
    module.visit(&mut visitor);
    visitor.found
}

/// Something with parameters. [`module!`](crate::module!) implements it for a struct.
pub trait Module {
    /// Shows the visitor each part that has parameters or a [`Mode`].
    fn visit(&self, visitor: &mut Visitor);

    /// Each parameter once, under a name such as `layers.0.weight`. Those that are not trained are among them.
    fn parameters(&self) -> Vec<(String, Parameter)> {
        let (mut all, mut seen): (Vec<(String, Parameter)>, HashSet<usize>) =
            (visit(self, None), HashSet::new());
        all.retain(|(_, parameter)| seen.insert(parameter.identity()));
        all
    }

    /// Switches dropout and batch norm between training, in which they start, and evaluation.
    fn set_training(&self, is_training: bool) {
        visit(self, Some(is_training));
    }

    /// Converts all parameters that are floats, and drops their gradients.
    fn convert(&self, dtype: DType) -> Result<()> {
        require!(dtype.is_float(), "convert", "{dtype} is not a float");
        self.parameters()
            .iter()
            .try_for_each(|(_, parameter)| parameter.convert(dtype))
    }

    /// Writes the parameters to a safetensors file, which is replaced in one step.
    fn save(&self, path: &Path) -> Result<()> {
        weights::save(path, &self.parameters())
    }

    /// Reads the parameters from a safetensors file that has all of them and nothing else. A failure changes none.
    fn load(&self, path: &Path) -> Result<()> {
        self.load_renamed(path, &|name| Some(name.to_owned()))
    }

    /// The same, where `rename` gives the parameter's name for each tensor in the file, or None to skip it.
    fn load_renamed(&self, path: &Path, rename: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        weights::load(path, &visit(self, None), rename)
    }
}

/// A module that makes one tensor of another.
pub trait Layer: Module {
    /// Applies it.
    fn forward(&self, input: &Tensor) -> Result<Tensor>;
}

/// Implements [`Module`] for a struct, by the fields that are modules. They name its parameters.
///
/// ```
/// use gpustd_nn::layers::Linear;
/// use gpustd_nn::{Module, module};
///
/// struct Network {
///     layers: Vec<Linear>,
/// }
///
/// module!(Network { layers });
///
/// let network = Network { layers: vec![Linear::new(4, 2)?] };
/// assert_eq!(network.parameters()[1].0, "layers.0.bias");
/// # Ok::<(), gpustd_nn::Error>(())
/// ```
#[macro_export]
macro_rules! module {
    ($type:ty { $($field:ident),* $(,)? }) => {
        impl $crate::Module for $type {
            fn visit(&self, _visitor: &mut $crate::Visitor) {
                $(_visitor.part(::core::stringify!($field), &self.$field);)*
            }
        }
    };
}

/// Whether a layer is training. A layer that needs to know keeps one as a part, and [`Module::set_training`] sets it.
#[derive(Debug, Default)]
pub struct Mode {
    is_evaluating: AtomicBool,
}

impl Mode {
    /// It starts as true.
    pub fn is_training(&self) -> bool {
        !self.is_evaluating.load(Relaxed)
    }
}

impl Module for Mode {
    fn visit(&self, visitor: &mut Visitor) {
        if let Some(is_training) = visitor.is_training {
            self.is_evaluating.store(!is_training, Relaxed);
        }
    }
}

impl Module for Parameter {
    fn visit(&self, visitor: &mut Visitor) {
        visitor.found.push((visitor.path.join("."), self.clone()));
    }
}

impl<M: Module> Module for Option<M> {
    fn visit(&self, visitor: &mut Visitor) {
        self.iter().for_each(|part| part.visit(visitor));
    }
}

impl<M: Module + ?Sized> Module for Box<M> {
    fn visit(&self, visitor: &mut Visitor) {
        M::visit(self, visitor);
    }
}

impl<M: Module> Module for Vec<M> {
    fn visit(&self, visitor: &mut Visitor) {
        self.iter()
            .enumerate()
            .for_each(|(index, part)| visitor.part(index, part));
    }
}
