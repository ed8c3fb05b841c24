//! Finds and parses the files of a crate's modules.

use std::fs;
use std::path::{Component, Path, PathBuf};

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, ItemMod};

use super::cfg::{Cfgs, Sides, names_gpu, text_of};
use super::mentions::Mentions;
use super::rules::Rule;
use super::{Kind, Piece, Source};
use crate::tools::failed;

/// A crate that is built from the cut.
pub struct Crate {
    pub name: String,
    /// An absolute path.
    pub root: PathBuf,
    pub edition: String,
    /// Its `--cfg` options.
    pub cfgs: Vec<String>,
}

/// Where some code is.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub file: usize,
    /// Where the files of this module's modules are, and what `#[path]` starts from.
    folder: PathBuf,
    path_base: PathBuf,
    pub keeps_kernels: bool,
    pub sides: Sides,
    /// Whether a `cfg` around it names the GPU and leaves the host out.
    pub is_for_gpu: bool,
    pub cfgs: &'a Cfgs,
}

impl Place<'_> {
    /// The place inside something that has these attributes.
    pub fn under(&self, attributes: &[Attribute]) -> Self {
        let sides = self.sides.and(self.cfgs.sides(attributes));
        let is_named = attributes.iter().any(names_gpu);
        Self {
            sides,
            is_for_gpu: sides == Sides::DEVICE && (self.is_for_gpu || is_named),
            ..self.clone()
        }
    }
}

/// `library` is the package's own library, if the crate may use it.
pub fn read(main: &Crate, library: Option<&Crate>) -> Result<Source, String> {
    // The compiler's own tokens do not know their place in a text that a macro parses.
    struct OwnTokens;
    impl Drop for OwnTokens {
        fn drop(&mut self) {
            proc_macro2::fallback::unforce();
        }
    }
    proc_macro2::fallback::force();
    let _restore = OwnTokens;

    let mut source = Source::default();
    source.add_crate(main, true)?;
    if let Some(library) = library {
        source.modules.insert(library.name.clone());
        source.add_crate(library, false)?;
    }
    Ok(source)
}

/// The path without `..`.
pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    path.components().for_each(|part| match part {
        Component::ParentDir => _ = normal.pop(),
        part => normal.push(part),
    });
    normal
}

impl Source {
    fn add_crate(&mut self, krate: &Crate, keeps_kernels: bool) -> Result<(), String> {
        let place = Place {
            file: 0,
            folder: PathBuf::new(),
            path_base: PathBuf::new(),
            keeps_kernels,
            sides: Sides::BOTH,
            is_for_gpu: false,
            cfgs: &Cfgs(krate.cfgs.iter().cloned().collect()),
        };
        self.add_file(&krate.root, true, &place)
    }

    /// `owns_folder` is true of a file like `mod.rs`, whose modules lie beside it.
    fn add_file(
        &mut self,
        path: &Path,
        owns_folder: bool,
        outer: &Place<'_>,
    ) -> Result<(), String> {
        let normal = normal(path);
        if self.files.iter().any(|(known, _)| *known == normal) {
            return Ok(());
        }
        let text = fs::read_to_string(path).map_err(failed("read", path))?;
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        if text.starts_with("#!/") {
            // syn would skip the line, and count bytes from its end.
            text.replace_range(..2, "//");
        }
        let file = syn::parse_file(&text).map_err(|error| {
            format!("{}:{}: {error}", path.display(), error.span().start().line)
        })?;
        let mut place = outer.under(&file.attrs);
        place.file = self.files.len();
        place.path_base = normal.parent().unwrap_or(&normal).to_owned();
        place.folder = match owns_folder {
            true => place.path_base.clone(),
            false => normal.with_extension(""),
        };
        self.files.push((normal, text));
        // What is left has unused imports, and the host's build reports the lints.
        for attribute in &file.attrs {
            let levels = ["deny", "forbid", "warn"];
            if levels.iter().any(|level| attribute.path().is_ident(level)) {
                self.drop(&place, attribute);
            }
        }
        (file.items.iter()).try_for_each(|item| self.add_item(item, &place))
    }

    /// A module always stays, though it may end up empty.
    pub(super) fn add_module(&mut self, module: &ItemMod, place: &Place<'_>) -> Result<(), String> {
        self.modules
            .extend(place.sides.device.then(|| module.ident.to_string()));
        let given = |on_device: bool| {
            let attributes = place.cfgs.opened(&module.attrs, on_device, false);
            let path = attributes.iter().rfind(|meta| meta.path().is_ident("path"));
            Some(place.path_base.join(text_of(path?)?))
        };
        let name = module.ident.unraw().to_string();
        let (on_host, on_device) = (given(false), given(true));
        if let Some((_, items)) = &module.content {
            let folder = on_device.unwrap_or_else(|| place.folder.join(&name));
            let inner = Place {
                path_base: folder.clone(),
                folder,
                ..place.clone()
            };
            return items
                .iter()
                .try_for_each(|item| self.add_item(item, &inner));
        }
        let choices = match on_host == on_device {
            true => vec![(on_host, Sides::BOTH)],
            false => vec![(on_host, Sides::HOST), (on_device, Sides::DEVICE)],
        };
        for (given, sides) in choices {
            let candidates = match given {
                Some(path) => vec![(path, true)],
                None => vec![
                    (place.folder.join(format!("{name}.rs")), false),
                    (place.folder.join(&name).join("mod.rs"), true),
                ],
            };
            let on = |sides: Sides| Place {
                sides: place.sides.and(sides),
                ..place.clone()
            };
            match candidates.iter().find(|(path, _)| path.is_file()) {
                Some((path, owns_folder)) => self.add_file(path, *owns_folder, &on(sides))?,
                // It has files only for the systems that it knows.
                None if sides.device => {
                    let rules = vec![Rule::Always];
                    self.push(
                        &on(Sides::HOST),
                        module,
                        Kind::Other,
                        rules,
                        Mentions::default(),
                    );
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Adds a piece without a parent, and returns its number.
    pub(super) fn push(
        &mut self,
        place: &Place<'_>,
        code: &impl Spanned,
        kind: Kind,
        rules: Vec<Rule>,
        mentions: Mentions,
    ) -> usize {
        self.pieces.push(Piece {
            file: place.file,
            bytes: code.span().byte_range(),
            parent: None,
            sides: place.sides,
            kind,
            rules,
            mentions,
        });
        self.pieces.len() - 1
    }

    /// Leaves some code out of every cut.
    pub(super) fn drop(&mut self, place: &Place<'_>, code: &impl Spanned) {
        let piece = self.push(place, code, Kind::Other, Vec::new(), Mentions::default());
        self.pieces[piece].sides = Sides::NEITHER;
    }
}
