//! One instruction, as LLVM writes it: alone on its line, and with no predicate.

pub struct Instruction<'a> {
    /// With its modifiers and types, as in `cvt.rn.f32.s16`.
    pub name: &'a str,
    /// The destination first. A vector gives one for each element, with its brace.
    pub operands: Vec<&'a str>,
}

/// A type such as `s16`.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    /// `b`, `s`, `u` or `f`.
    pub class: char,
    pub bits: u32,
}

impl<'a> Instruction<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (name, operands) = line.trim().strip_suffix(';')?.split_once([' ', '\t'])?;
        let is_alone =
            name.starts_with(|letter: char| letter.is_ascii_lowercase()) && !operands.contains(';');
        is_alone.then(|| Self {
            name,
            operands: operands.split(',').map(str::trim).collect(),
        })
    }

    pub fn operation(&self) -> &'a str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.name.split('.').any(|part| part == modifier)
    }

    /// The type at the end of the name. A conversion's is that of its source.
    pub fn ty(&self) -> Option<Type> {
        Type::parse(self.name.rsplit('.').next()?)
    }

    /// The type that a conversion gives.
    pub fn result_type(&self) -> Option<Type> {
        Type::parse(self.name.rsplit('.').nth(1)?)
    }

    /// Whether the type at the end of the name is a float, or a pair of them.
    pub fn reads_floats(&self) -> bool {
        self.name.rsplit('.').next().is_some_and(is_float)
    }

    /// The same of the type that a conversion gives.
    pub fn converts_to_float(&self) -> bool {
        self.name.rsplit('.').nth(1).is_some_and(is_float)
    }

    /// Whether it is a conversion to or from a float.
    pub fn converts_floats(&self) -> bool {
        self.operation() == "cvt" && (self.reads_floats() || self.converts_to_float())
    }

    /// Whether it is a float's `neg` or `abs`.
    pub fn changes_sign(&self) -> bool {
        ["neg", "abs"].contains(&self.operation()) && self.reads_floats()
    }

    /// Whether it takes its operands as numbers, so that one NaN is as good as another. Comparisons do not
    /// count: ptxas takes a magnitude to be no less than zero, which a NaN is not.
    pub fn computes_with_floats(&self) -> bool {
        let operations = [
            "add", "sub", "mul", "div", "fma", "cvt", "sqrt", "rsqrt", "rcp", "sin", "cos", "ex2",
            "lg2", "tanh",
        ];
        operations.contains(&self.operation()) && self.reads_floats()
    }

    /// Whether it gives one of its sources, whole.
    pub fn passes_on(&self) -> bool {
        let is_vector = |operand: &&str| operand.starts_with('{');
        ["mov", "selp"].contains(&self.operation()) && !self.operands.iter().any(is_vector)
    }

    /// How many of the operands are written, or are the address that is.
    pub fn destinations(&self) -> usize {
        let is_last = |operand: &&str| !self.operands[0].starts_with('{') || operand.ends_with('}');
        self.operands.iter().position(is_last).unwrap_or(0) + 1
    }

    /// The operands, without their braces.
    pub fn results_and_sources(&self) -> (Vec<&'a str>, Vec<&'a str>) {
        let bare = |operand: &&'a str| operand.trim_matches(['{', '}', ' ']);
        let mut results: Vec<&'a str> = self.operands.iter().map(bare).collect();
        let sources: Vec<&'a str> = results.split_off(self.destinations());
        (results, sources)
    }

    /// This instruction with other operands.
    pub fn with(&self, operands: &[impl AsRef<str>]) -> String {
        let operands: Vec<&str> = operands.iter().map(AsRef::as_ref).collect();
        format!("{} {}", self.name, operands.join(", "))
    }
}

impl Type {
    fn parse(text: &str) -> Option<Self> {
        let class = text
            .chars()
            .next()
            .filter(|&class| "bsuf".contains(class))?;
        let bits = text[1..].parse().ok()?;
        Some(Self { class, bits })
    }
}

fn is_float(ty: &str) -> bool {
    ty.starts_with('f') || ty.starts_with("bf")
}

/// Whether a rule made the register, for a value that it hides from ptxas.
pub fn is_hidden(register: &str) -> bool {
    register.starts_with("%h")
}

/// Whether a rule made the register, for any other value.
pub fn is_temporary(register: &str) -> bool {
    register.starts_with("%t") && register_bits(register).is_some()
}

/// The width of one of LLVM's registers, or of one that a rule made.
pub fn register_bits(operand: &str) -> Option<u32> {
    let name = operand.strip_prefix('%')?;
    match name.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        "rs" | "ts" | "hs" => Some(16),
        "r" | "t" | "h" => Some(32),
        "rd" | "td" | "hd" => Some(64),
        _ => None,
    }
}
