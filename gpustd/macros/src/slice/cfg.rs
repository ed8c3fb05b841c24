//! Which of the two builds an item is in, going by its `cfg` attributes.

use std::collections::BTreeSet;
use std::env::consts;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, MetaList, Token};

/// The builds that may hold some code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sides {
    pub host: bool,
    pub device: bool,
}

impl Sides {
    pub const BOTH: Self = Self::new(true, true);
    pub const HOST: Self = Self::new(true, false);
    pub const DEVICE: Self = Self::new(false, true);
    pub const NEITHER: Self = Self::new(false, false);

    const fn new(host: bool, device: bool) -> Self {
        Self { host, device }
    }

    pub fn and(self, other: Self) -> Self {
        Self::new(self.host && other.host, self.device && other.device)
    }
}

/// The `--cfg` options of a crate, as in `test` or `feature="std"`.
pub struct Cfgs(pub BTreeSet<String>);

fn members(list: &MetaList) -> Option<Vec<Meta>> {
    let members = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    members.ok().map(Vec::from_iter)
}

/// The text of `name = "text"`.
pub fn text_of(meta: &Meta) -> Option<String> {
    match &meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

/// Whether a condition somewhere in the code may single the GPU out.
pub fn names_gpu(code: &impl ToTokens) -> bool {
    let text = code.to_token_stream().to_string();
    text.contains("\"cuda\"") || text.contains("\"nvptx64\"")
}

impl Cfgs {
    /// None if only the compiler can tell.
    fn holds(&self, condition: &Meta, on_device: bool) -> Option<bool> {
        let name = condition.path().get_ident()?.to_string();
        if let Meta::List(list) = condition {
            let values: Vec<Option<bool>> = members(list)?
                .iter()
                .map(|member| self.holds(member, on_device))
                .collect();
            let is_known = !values.contains(&None);
            return match name.as_str() {
                "not" => values.first()?.map(|value| !value),
                "all" if values.contains(&Some(false)) => Some(false),
                "all" => is_known.then_some(true),
                "any" if values.contains(&Some(true)) => Some(true),
                "any" => is_known.then_some(false),
                _ => None,
            };
        }
        let value = text_of(condition);
        let is = |host: &str, device: &str| {
            Some(value.as_deref()? == if on_device { device } else { host })
        };
        let option = match &value {
            Some(value) => format!("{name}={value:?}"),
            None => name.clone(),
        };
        match name.as_str() {
            "unix" => Some(!on_device),
            "windows" => Some(false),
            "target_os" => is(consts::OS, "cuda"),
            "target_arch" => is(consts::ARCH, "nvptx64"),
            "target_family" => is(consts::FAMILY, ""),
            "feature" | "test" => Some(self.0.contains(&option)),
            _ => self.0.contains(&option).then_some(true),
        }
    }

    /// The attributes that one build may see, with each `cfg_attr` opened. `unknown` stands for a
    /// condition that only the compiler can tell.
    pub fn opened(&self, attributes: &[Attribute], on_device: bool, unknown: bool) -> Vec<Meta> {
        let mut pending: Vec<Meta> = attributes.iter().map(|it| it.meta.clone()).collect();
        let mut opened: Vec<Meta> = Vec::new();
        while let Some(meta) = pending.pop() {
            match &meta {
                Meta::List(list) if list.path.is_ident("cfg_attr") => {
                    if let Some([condition, rest @ ..]) = members(list).as_deref()
                        && self.holds(condition, on_device).unwrap_or(unknown)
                    {
                        pending.extend_from_slice(rest);
                    }
                }
                _ => opened.push(meta),
            }
        }
        opened
    }

    pub fn sides(&self, attributes: &[Attribute]) -> Sides {
        let may_hold = |on_device: bool| {
            self.opened(attributes, on_device, false)
                .iter()
                .filter_map(|meta| meta.require_list().ok())
                .filter(|list| list.path.is_ident("cfg"))
                .filter_map(members)
                .flatten()
                .all(|condition| self.holds(&condition, on_device) != Some(false))
        };
        Sides::new(may_hold(false), may_hold(true))
    }
}
