//! The options of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{AngleBracketedGenericArguments, Error, Expr, LitStr, Token};

pub type Listed = Punctuated<AngleBracketedGenericArguments, Token![,]>;

/// The first architecture that has clusters.
const CLUSTERS: u32 = 90;

#[derive(Default)]
pub struct Options {
    /// The kernel of a `#[gpu_test]` has no type through which to launch it.
    pub is_test: bool,
    pub instances: Listed,
    /// The number in `sm_90a`, and whether the letter follows.
    pub arch: Option<(u32, bool)>,
    pub max_lanes: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub cluster: Option<Expr>,
}

impl Options {
    pub fn read(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.add(&option)).parse2(tokens)?;
        if let Some(cluster) = &options.cluster
            && options.arch.get_or_insert((CLUSTERS, false)).0 < CLUSTERS
        {
            return Err(Error::new(cluster.span(), "clusters need sm_90 or later"));
        }
        Ok(options)
    }

    fn add(&mut self, option: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name: String = option.path.require_ident()?.to_string();
        let number = || option.value()?.parse::<Expr>();
        let is_repeated: bool = match name.as_str() {
            "instances" => {
                let list;
                syn::parenthesized!(list in option.input);
                self.instances.extend(Listed::parse_terminated(&list)?);
                false
            }
            "arch" => self
                .arch
                .replace(arch(&option.value()?.parse()?)?)
                .is_some(),
            "max_lanes" => self.max_lanes.replace(number()?).is_some(),
            "min_blocks" => self.min_blocks.replace(number()?).is_some(),
            "cluster" => self.cluster.replace(number()?).is_some(),
            _ => {
                let known = "a kernel's options are `instances`, `arch`, `max_lanes`, `min_blocks` and `cluster`";
                return Err(option.error(known));
            }
        };
        match is_repeated {
            true => Err(option.error(format!("`{name}` is given twice"))),
            false => Ok(()),
        }
    }
}

fn arch(name: &LitStr) -> syn::Result<(u32, bool)> {
    let text: String = name.value();
    let plain: Option<&str> = text.strip_suffix('a');
    let digits: Option<&str> = plain.unwrap_or(&text).strip_prefix("sm_");
    match digits.and_then(|digits| digits.parse::<u8>().ok()) {
        Some(number @ 70..) => Ok((number.into(), plain.is_some())),
        _ => Err(Error::new(
            name.span(),
            "write an architecture as \"sm_80\" or \"sm_90a\", from 70 up",
        )),
    }
}
