//! Reads the entries that some PTX declares, so that a wrong name or argument is an error and no crash.

/// Each entry's name, with the sizes of its parameters.
pub(super) fn entries(ptx: &str) -> Vec<(String, Vec<usize>)> {
    let code = without_comments(ptx);
    let entry = |text: &str| {
        let end = text.find(['(', '{', ';'])?;
        let name = text[..end].split_whitespace().next()?.to_owned();
        let list = text[end..]
            .strip_prefix('(')
            .and_then(|rest| rest.split(')').next())
            .unwrap_or_default();
        let sizes = list
            .split(',')
            .filter(|parameter| !parameter.trim().is_empty())
            .map(size);
        Some((name, sizes.collect::<Option<_>>()?))
    };
    code.split(".entry")
        .skip(1)
        .filter(|text| text.starts_with(char::is_whitespace))
        .filter_map(entry)
        .collect()
}

/// The bytes of a declaration such as `.param .align 8 .b8 name[24]`.
fn size(parameter: &str) -> Option<usize> {
    let bits = |word: &str| {
        word.trim()
            .strip_prefix(['b', 'u', 's', 'f'])?
            .split_whitespace()
            .next()?
            .parse::<usize>()
            .ok()
    };
    let count = match parameter.split_once('[') {
        Some((_, rest)) => rest.split(']').next()?.trim().parse().ok()?,
        None => 1,
    };
    (parameter.split('.').find_map(bits)? / 8).checked_mul(count)
}

fn without_comments(mut ptx: &str) -> String {
    let mut code = String::with_capacity(ptx.len());
    while let Some(start) = ptx.find(['/', '"']) {
        code += &ptx[..start];
        let (opening, closing) = [("//", "\n"), ("/*", "*/"), ("\"", "\"")]
            .into_iter()
            .find(|(opening, _)| ptx[start..].starts_with(opening))
            .unwrap_or(("/", ""));
        ptx = ptx[start + opening.len()..]
            .split_once(closing)
            .map_or("", |(_, rest)| rest);
        code.push(' ');
    }
    code + ptx
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_sizes_are_read_past_comments() {
        let ptx = "// .entry no(\n.visible .entry a(\n.param .u64 .ptr .align 1 p, /* , */ .param .f32 x,\n\
                   .param .align 16 .b8 s[32]\n)\n{ ret; }\n.entry b .maxntid 1 { ret; } .entry c() {}";
        let expected = [("a", vec![8, 4, 32]), ("b", vec![]), ("c", vec![])];
        assert_eq!(
            super::entries(ptx),
            expected.map(|(name, sizes)| (name.to_owned(), sizes))
        );
    }
}
