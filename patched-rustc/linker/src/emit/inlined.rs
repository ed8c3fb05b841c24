//! Says which functions were inlined where, for backtraces and profilers.
//!
//! LLVM's PTX gives an instruction only its innermost line, which is mostly one of std's. So an instruction
//! first gets a false line that stands for its whole chain of calls, and then each `.loc` that names such a
//! line is replaced by that chain.
//!
//! ptxas loses a link whose line is 0, or the same as another link's, so such a line is raised by a multiple
//! of [`LINE_LIMIT`]. It gives a chain's outermost link the file of a plain `.loc` that came just before, so
//! a plain one is always in the file of the function itself.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use gpustd_image::{LINE_LIMIT, NAMES_FOLDER};
use xxhash_rust::xxh3::xxh3_64;

use crate::llvm::{Location, Module, Subprogram, Value};
use crate::symbols;

const FIRST_FALSE_LINE: u32 = 1 << 30;

/// The cpu device's line tables hold the chains already, but with no more than each function's last name.
/// They also leave most functions to the symbol table, where gdb sees a crate's name with a hash in it.
pub fn name_in_full(module: &Module<'_>) {
    let instructions = module.definitions().into_iter();
    let locations = (instructions.flat_map(Value::instructions)).filter_map(Value::location);
    let mut seen: HashSet<Location> = HashSet::new();
    let mut subprograms: HashSet<Subprogram> = HashSet::new();
    for location in locations {
        let new = location.outwards().take_while(|&outer| seen.insert(outer));
        subprograms.extend(new.map(|outer| outer.subprogram(module.context)));
    }
    let unit = LazyCell::new(|| module.add_listing_unit());
    for subprogram in subprograms {
        subprogram.set_name(&subprogram.full_name());
        subprogram.move_to(*unit);
    }
}

/// What each false line stands for.
pub struct Chains(Vec<Location>);

/// In the standard library only calls keep their chains, which would otherwise double its text.
pub fn mark(module: &Module<'_>) -> Chains {
    let mut locations: Vec<Location> = Vec::new();
    let mut lines: HashMap<Location, u32> = HashMap::new();
    for function in module.definitions() {
        let is_own: bool = function.tag(symbols::SYSROOT).is_none();
        for instruction in function.instructions() {
            let Some(mut location) = instruction.location() else {
                continue;
            };
            let is_call: bool = instruction.is_call() && !instruction.callee().is_intrinsic();
            if !is_call && (!is_own || location.line() == 0) {
                location = location.outwards().last().unwrap_or(location);
            }
            let line: u32 = match location.line() {
                0 if !is_call => 0,
                _ => *lines.entry(location).or_insert_with(|| {
                    locations.push(location);
                    FIRST_FALSE_LINE + locations.len() as u32 - 1
                }),
            };
            instruction.set_line(module.context, line);
        }
    }
    Chains(locations)
}

impl Chains {
    /// Returns the PTX with its true lines, and what must follow it.
    pub fn spell(&self, module: &Module<'_>, ptx: String) -> (String, String) {
        let (mut text, mut tables) = (String::with_capacity(ptx.len()), Tables::of(&ptx));
        let mut latest: Vec<Link> = Vec::new();
        for line in ptx.split_inclusive('\n') {
            match line_number(line) {
                None => text += line,
                Some(0) => {}
                Some(..FIRST_FALSE_LINE) => {
                    latest.clear();
                    text += line;
                }
                Some(number) => {
                    let chain: Vec<Link> =
                        links(module, self.0[(number - FIRST_FALSE_LINE) as usize]);
                    let pairs = chain[..chain.len() - 1].iter().zip(&latest);
                    for depth in pairs.take_while(|(new, old)| new == old).count()..chain.len() {
                        text += &tables.directive(module, &chain[..=depth]);
                    }
                    latest = chain;
                }
            }
        }
        (text, tables.additions())
    }
}

/// That of a `.loc`.
fn line_number(directive: &str) -> Option<u32> {
    let position: &str = directive.strip_prefix("\t.loc\t")?;
    position.split(' ').nth(1)?.parse().ok()
}

/// A place in a chain, and the line that it is written with.
type Link = (Location, u32);

/// From the outside. Of two equal lines the inner stays true, since profilers show that one.
fn links(module: &Module<'_>, location: Location) -> Vec<Link> {
    let mut links: Vec<Link> = Vec::new();
    let outermost: Location = location.outwards().last().unwrap_or(location);
    // A macro's code may be from another file than its function's.
    let start: Location = outermost.subprogram(module.context).start();
    let root: Option<Location> = (start.path() != outermost.path()).then_some(start);
    for place in location.outwards().chain(root) {
        let mut line: u32 = place.line() % LINE_LIMIT;
        while line == 0 || links.iter().any(|&(_, taken)| taken == line) {
            line += LINE_LIMIT;
        }
        links.push((place, line));
    }
    links.reverse();
    links
}

/// The numbers of files and of functions' names, with the directives that define the new ones.
#[derive(Default)]
struct Tables {
    /// By the quoted path.
    files: HashMap<String, usize>,
    file_count: usize,
    new_files: String,
    names: HashMap<String, usize>,
    new_names: String,
}

impl Tables {
    fn of(ptx: &str) -> Self {
        let mut tables = Self::default();
        let files = ptx.lines().filter_map(|line| {
            let (number, path) = line.strip_prefix("\t.file\t")?.split_once(' ')?;
            Some((path, number.parse::<usize>().ok()?))
        });
        for (path, number) in files {
            tables.files.insert(path.to_owned(), number);
            tables.file_count = tables.file_count.max(number);
        }
        tables
    }

    /// The `.loc` of a chain's last link.
    fn directive(&mut self, module: &Module<'_>, chain: &[Link]) -> String {
        match *chain {
            [.., call, link] => {
                let name: usize = self.name(link.0.subprogram(module.context).full_name());
                let (link, call) = (self.position(link), self.position(call));
                format!("\t.loc\t{link}, function_name $L__name{name}, inlined_at {call}\n")
            }
            _ => format!("\t.loc\t{}\n", self.position(chain[0])),
        }
    }

    fn position(&mut self, (location, line): Link) -> String {
        let entry = self.files.entry(quoted(&location.path()));
        let file: usize = *entry.or_insert_with_key(|path| {
            self.file_count += 1;
            self.new_files += &format!("\t.file\t{} {path}\n", self.file_count);
            self.file_count
        });
        format!("{file} {line} {}", location.column())
    }

    fn name(&mut self, name: String) -> usize {
        let number: usize = self.names.len();
        *self.names.entry(name).or_insert_with_key(|name| {
            self.new_names += &format!("$L__name{number}:\n{}", c_string(name));
            number
        })
    }

    fn additions(self) -> String {
        let (files, names): (String, String) = (self.new_files, self.new_names);
        if names.is_empty() {
            return files;
        }
        let title: String = format!("{NAMES_FOLDER}{:016x}", xxh3_64(names.as_bytes()));
        let file: String = format!("\t.file\t{} \"{title}\"\n", self.file_count + 1);
        let title: String = c_string(&title);
        format!("{files}{file}\t.section\t.debug_str\n\t{{\n{title}{names}\t}}\n")
    }
}

fn c_string(text: &str) -> String {
    let bytes: String = text.bytes().map(|byte| format!("{byte},")).collect();
    format!(".b8 {bytes}0\n")
}

/// PTX is ASCII.
fn quoted(path: &str) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.bytes().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::after;

    const SOURCE: &str = r#"
        declare void @far()
        define void @outer() !dbg !3 {
          call void @far(), !dbg !6
          call void @far(), !dbg !7
          call void @far(), !dbg !11
          call void @far(), !dbg !12
          ret void, !dbg !5
        }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!8}
        !0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1, emissionKind: LineTablesOnly)
        !1 = !DIFile(filename: "main.rs", directory: "/app")
        !2 = !DIFile(filename: "\C3\A9.rs", directory: "/app")
        !3 = distinct !DISubprogram(name: "outer", file: !1, type: !9, unit: !0)
        !4 = distinct !DISubprogram(name: "g", linkageName: "_ZN1a1g17h0123456789abcdefE", file: !2, type: !9, unit: !0)
        !5 = !DILocation(line: 3, column: 5, scope: !3)
        !6 = !DILocation(line: 7, column: 1, scope: !4, inlinedAt: !5)
        !7 = !DILocation(line: 8, column: 2, scope: !10, inlinedAt: !5)
        !8 = !{i32 2, !"Debug Info Version", i32 3}
        !9 = !DISubroutineType(types: !{})
        !10 = distinct !DILexicalBlock(scope: !4, file: !2)
        !11 = !DILocation(line: 7, column: 9, scope: !4, inlinedAt: !6)
        !12 = !DILocation(line: 0, scope: !3)"#;

    #[test]
    fn a_call_gets_the_lines_that_it_was_inlined_through() {
        after(SOURCE, |module| {
            let chains = super::mark(module);
            let ptx = String::from_utf8(Machine::gpu().emit(module).unwrap()).unwrap();
            let (ptx, tail) = chains.spell(module, ptx);
            let lines: Vec<&str> = (ptx.lines())
                .filter_map(|line| line.strip_prefix("\t.loc\t"))
                .collect();
            let chain = [
                "1 3 5",
                "2 7 1, function_name $L__name0, inlined_at 1 3 5",
                "2 8 2, function_name $L__name0, inlined_at 1 3 5",
                "2 1048583 1, function_name $L__name0, inlined_at 1 3 5",
                "2 7 9, function_name $L__name0, inlined_at 2 1048583 1",
                "1 1048576 0",
            ];
            assert!(lines.windows(6).any(|run| run == chain), "{lines:?}");
            assert!(
                tail.starts_with("\t.file\t2 \"/app/\\303\\251.rs\"\n"),
                "{tail}"
            );
            assert!(tail.contains("$L__name0:\n.b8 97,58,58,103,0\n"), "{tail}");
        });
    }

    #[test]
    fn inlined_functions_are_named_from_their_crate() {
        assert!(after(SOURCE, super::name_in_full).contains("name: \"a::g\""));
    }
}
