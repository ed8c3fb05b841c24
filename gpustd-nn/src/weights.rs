//! Safetensors files.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo, View};

use crate::dtype::{DType, with_type};
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::parameter::Parameter;
use crate::tensor::Tensor;

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// The elements that are read at a time, which then stay in the cache until they go to the device.
const PIECE: usize = 1 << 20;

const TYPES: [(DType, Dtype); 5] = [
    (DType::F32, Dtype::F32),
    (DType::BF16, Dtype::BF16),
    (DType::F16, Dtype::F16),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
];

fn failure(path: &Path, reason: impl Display) -> Error {
    Error::File {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
}

/// An open file, whose header has been checked against its length.
struct Reader<'a> {
    path: &'a Path,
    file: File,
    header: Metadata,
    start: u64,
}

impl<'a> Reader<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let unreadable = |error: std::io::Error| failure(path, error);
        let mut file: File = File::open(path).map_err(unreadable)?;
        let (len, mut prefix): (u64, [u8; 8]) =
            (file.metadata().map_err(unreadable)?.len(), [0; 8]);
        file.read_exact(&mut prefix).map_err(|error| {
            failure(
                path,
                format_args!("cannot read a safetensors header: {error}"),
            )
        })?;
        let header_len: u64 = u64::from_le_bytes(prefix);
        if header_len > MAX_HEADER {
            return Err(failure(path, "it is not a safetensors file"));
        } else if 8 + header_len > len {
            return Err(failure(
                path,
                format_args!("it is cut short within its header, after {len} bytes"),
            ));
        }
        let mut text: Vec<u8> = vec![0; header_len as usize];
        file.read_exact(&mut text).map_err(unreadable)?;
        let header: Metadata = serde_json::from_slice(&text)
            .map_err(|error| failure(path, format_args!("its header is damaged: {error}")))?;
        let reader = Self {
            path,
            file,
            header,
            start: 8 + header_len,
        };
        let is_cut =
            |(_, info): &(String, &TensorInfo)| info.data_offsets.1 as u64 > len - reader.start;
        if let Some((name, _)) = reader.entries().find(is_cut) {
            return Err(failure(
                path,
                format_args!("it is cut short within the tensor `{name}`, after {len} bytes"),
            ));
        }
        Ok(reader)
    }

    /// In the order of the file.
    fn entries(&self) -> impl Iterator<Item = (String, &TensorInfo)> {
        self.header
            .offset_keys()
            .into_iter()
            .filter_map(|name| self.header.info(&name).map(|info| (name, info)))
    }

    fn dtype(&self, name: &str, info: &TensorInfo) -> Result<DType> {
        let known: Option<DType> = TYPES
            .iter()
            .find(|(_, stored)| *stored == info.dtype)
            .map(|&(dtype, _)| dtype);
        known.ok_or_else(|| {
            failure(
                self.path,
                format_args!(
                    "the tensor `{name}` holds {}, which is not supported",
                    info.dtype
                ),
            )
        })
    }

    fn read(&self, name: &str, info: &TensorInfo) -> Result<Tensor> {
        let unreadable = |error: &dyn Display| {
            failure(
                self.path,
                format_args!("cannot read the tensor `{name}`: {error}"),
            )
        };
        let layout: Layout =
            Layout::new("load", &info.shape).map_err(|error| unreadable(&error))?;
        let mut file: &File = &self.file;
        file.seek(SeekFrom::Start(self.start + info.data_offsets.0 as u64))
            .map_err(|error| unreadable(&error))?;
        with_type!(any T = self.dtype(name, info)? => {
            let mut tensor: Tensor = Tensor::unfilled::<T>(layout)?;
            let (len, mut elements) = (tensor.len(), tensor.elements_mut::<T>());
            let mut staged: Vec<T> = bytemuck::zeroed_vec(len.min(PIECE));
            for start in (0..len).step_by(PIECE) {
                let piece: &mut [T] = &mut staged[..PIECE.min(len - start)];
                file.read_exact(bytemuck::cast_slice_mut(piece)).map_err(|error| unreadable(&error))?;
                elements.view_mut(start..start + piece.len())?.copy_from(piece)?;
            }
            Ok(tensor)
        })
    }
}

/// Reads all the tensors of a safetensors file.
pub fn load_tensors(path: &Path) -> Result<BTreeMap<String, Tensor>> {
    let reader: Reader<'_> = Reader::open(path)?;
    reader
        .entries()
        .map(|(name, info)| reader.read(&name, info).map(|tensor| (name, tensor)))
        .collect()
}

/// A parameter with several names needs only one of them.
pub fn load(
    path: &Path,
    parameters: &[(String, Parameter)],
    rename: &dyn Fn(&str) -> Option<String>,
) -> Result<()> {
    let reader: Reader<'_> = Reader::open(path)?;
    let by_name: HashMap<&str, &Parameter> = parameters
        .iter()
        .map(|(name, parameter)| (name.as_str(), parameter))
        .collect();
    let wanted = reader.entries().filter_map(|(name, info)| {
        rename(&name).map(|new| (name, info, by_name.get(new.as_str()).copied()))
    });
    let wanted: Vec<(String, &TensorInfo, Option<&Parameter>)> = wanted.collect();
    let present: HashSet<usize> = wanted
        .iter()
        .filter_map(|(.., parameter)| parameter.map(Parameter::identity))
        .collect();
    if let Some((name, _)) = parameters
        .iter()
        .find(|(_, parameter)| !present.contains(&parameter.identity()))
    {
        return Err(failure(path, format_args!("it lacks the tensor `{name}`")));
    }
    let mut values: Vec<(&Parameter, Tensor)> = Vec::new();
    for (name, info, parameter) in wanted {
        let parameter: &Parameter = parameter.ok_or_else(|| {
            failure(
                path,
                format_args!("the model has no place for the tensor `{name}`"),
            )
        })?;
        let (old, dtype): (Tensor, DType) = (parameter.get(), reader.dtype(&name, info)?);
        if !old.could_take(dtype, &info.shape) {
            return Err(failure(
                path,
                format_args!(
                    "the tensor `{name}` is {dtype} {:?}, and the model needs {old:?}",
                    info.shape
                ),
            ));
        }
        values.push((parameter, reader.read(&name, info)?.to_dtype(old.dtype())?));
    }
    values
        .iter()
        .try_for_each(|(parameter, value)| parameter.set(value))
}

/// Fetches a tensor only when its turn comes to be written. The writer cannot hear of a failure, so that is kept aside.
struct Written<'a>(&'a Tensor, &'a Cell<Option<Error>>);

impl View for Written<'_> {
    fn dtype(&self) -> Dtype {
        TYPES
            .iter()
            .find(|(dtype, _)| *dtype == self.0.dtype())
            .expect("each type is listed")
            .1
    }

    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let bytes: Result<Vec<u8>> = with_type!(any T = self.0.dtype() => self.0.to_vec::<T>().map(|values| bytemuck::cast_slice(&values).to_vec()));
        Cow::Owned(
            bytes
                .map_err(|error| self.1.set(Some(error)))
                .unwrap_or_default(),
        )
    }

    fn data_len(&self) -> usize {
        self.0.len() * self.dtype().bitsize() / 8
    }
}

/// Writes a safetensors file. It takes the place of an earlier one in one step, once it is whole and on the disk.
pub fn save_tensors(path: &Path, tensors: &BTreeMap<String, Tensor>) -> Result<()> {
    let unwritable = |error: &dyn Display| failure(path, format_args!("cannot write it: {error}"));
    let lost: Cell<Option<Error>> = Cell::new(None);
    // transformers marks PyTorch's files so.
    let notes: HashMap<String, String> = HashMap::from([("format".to_owned(), "pt".to_owned())]);
    let views = tensors
        .iter()
        .map(|(name, tensor)| (name, Written(tensor, &lost)));
    let bytes: Vec<u8> =
        safetensors::serialize(views, Some(notes)).map_err(|error| unwritable(&error))?;
    lost.take().map_or(Ok(()), Err)?;
    let replace = || {
        let mut file = tempfile::Builder::new()
            .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
        std::io::Write::write_all(&mut file, &bytes)?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|error| error.error)
    };
    replace().map(drop).map_err(|error| unwritable(&error))
}

pub fn save(path: &Path, parameters: &[(String, Parameter)]) -> Result<()> {
    let mut tensors: BTreeMap<String, Tensor> = BTreeMap::new();
    for (name, parameter) in parameters {
        if tensors.insert(name.clone(), parameter.get()).is_some() {
            return Err(failure(
                path,
                format_args!("two parameters are called `{name}`"),
            ));
        }
    }
    save_tensors(path, &tensors)
}
