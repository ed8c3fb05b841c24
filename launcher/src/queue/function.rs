//! Kernels that a queue can launch.

use std::sync::Arc;

use crate::{Device, Error, cpu, cuda};

/// The shared memory that the cpu device gives a block, which is an H100's.
pub const CPU_SHARED_BYTES: u32 = 227 << 10;

/// What every supported GPU gives a block, unless its kernel was allowed more.
pub(crate) const USUAL_SHARED_BYTES: u32 = 48 << 10;

/// A loaded kernel. It is valid while its session or [`Foreign`] module lives.
#[derive(Clone)]
pub struct Function(pub(super) FunctionOn);

#[derive(Clone)]
pub(super) enum FunctionOn {
    Cuda(cuda::Function),
    Cpu(cpu::Entry, Arc<cpu::Resources>),
}

impl Function {
    pub(crate) fn cuda(function: cuda::Function) -> Self {
        Self(FunctionOn::Cuda(function))
    }

    pub(crate) fn cpu(entry: cpu::Entry, program: Arc<cpu::Resources>) -> Self {
        Self(FunctionOn::Cpu(entry, program))
    }
}

/// PTX from any compiler, loaded.
pub struct Foreign(cuda::Module);

impl Foreign {
    pub fn load(device: &Device, ptx: &str) -> Result<Self, Error> {
        match device {
            Device::Cuda(context) => cuda::Module::from_ptx(context, ptx).map(Self),
            Device::Cpu => Err(Error::PtxOnCpu),
        }
    }

    pub fn kernel(&self, name: &str) -> Result<Function, Error> {
        self.0.function(name).map(Function::cuda)
    }
}
