//@ args: one two
//@ env: COLOUR=teal
//! Constructors run before `main` by priority, and destructors and exit handlers after it.
use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

macro_rules! listed {
    ($($section:literal $text:literal,)*) => {$(
        const _: () = {
            extern "C" fn run() {
                println!($text);
            }
            #[used]
            #[unsafe(link_section = $section)]
            static ENTRY: extern "C" fn() = run;
        };
    )*};
}

listed! {
    ".init_array" "no priority",
    ".init_array.00300" "priority 300",
    ".init_array.00200" "priority 200",
    ".fini_array.00200" "the last destructor",
    ".fini_array" "the first destructor",
}

type Strings = *const *const c_char;

extern "C" fn with_arguments(count: c_int, args: Strings, variables: Strings) {
    let read = |list: Strings| {
        let starts = (0..).map(move |index| unsafe { *list.add(index) });
        starts
            .take_while(|start| !start.is_null())
            .map(|start| unsafe { CStr::from_ptr(start) })
    };
    let has_colour = read(variables).any(|pair| pair == c"COLOUR=teal");
    println!(
        "{count} {:?} {has_colour}",
        read(args).skip(1).collect::<Vec<_>>()
    );
}

#[used]
#[unsafe(link_section = ".init_array.00250")]
static WITH_ARGUMENTS: extern "C" fn(c_int, Strings, Strings) = with_arguments;

fn main() {
    extern "C" fn early() {
        println!("registered first");
    }
    extern "C" fn late() {
        println!("registered last");
    }
    atexit(early);
    atexit(late);
    println!("main");
    std::process::exit(3);
}
