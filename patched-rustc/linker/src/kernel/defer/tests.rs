use crate::llvm::Machine;
use crate::testing::{after, body};

const PANIC: &str = "_RNvNtC4core9panicking9panic_fmt";
/// `<u64 as core::fmt::Display>::fmt`, and the same for `&u64` and `app::Own`.
const NUMBER: &str = "_RNvXC4coreyNtNtC4core3fmt7Display3fmt";
const REFERENCE: &str = "_RNvXC4coreRyNtNtC4core3fmt7Display3fmt";
const OWN: &str = "_RNvXC3appNtC3app3OwnNtNtC4core3fmt7Display3fmt";

/// A kernel that does `work` and may then panic with the value at `address`. `own` is the body of
/// the formatter [`OWN`].
fn deferred(work: &str, address: &str, formatter: &str, own: &str) -> String {
    let source = format!(
        r#"@text = constant [2 x i8] c"ab"
           @counter = global i32 0
           @mine = thread_local constant i32 0
           declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
           define i1 @__gpustd_defer_panic(ptr %s, ptr %f) {{ %g = getelementptr i8, ptr %s, i64 192 store ptr %f, ptr %g ret i1 true }}
           define void @{PANIC}(ptr %text, ptr %list) noreturn "gpustd-crate"="core" {{ call void %list() unreachable }}
           define void @{NUMBER}(ptr %value) "gpustd-crate"="core" {{ ret void }}
           define void @{REFERENCE}(ptr %value) {{ ret void }}
           define void @{OWN}(ptr %value) {{ {own} ret void }}
           define void @k(i32 %n, ptr %buffer, ptr %status) {{
             %small = alloca i32
             %word = alloca i64
             %list = alloca [16 x i8], align 8
             store i32 %n, ptr %small
             {work}
             %bad = icmp eq i32 %n, 0
             br i1 %bad, label %fail, label %done
           fail:
             store ptr {address}, ptr %list
             %second = getelementptr i8, ptr %list, i64 8
             store ptr @{formatter}, ptr %second
             call void @{PANIC}(ptr @text, ptr %list)
             unreachable
           done:
             ret void
           }}"#
    );
    after(&source, |module| {
        super::run(module, &Machine::gpu(), module.function("k").unwrap()).unwrap()
    })
}

fn keeps_its_panic(text: &str) -> bool {
    body(text, "k").contains(PANIC)
}

#[test]
fn a_kernel_that_only_computes_loses_its_calls_and_locals() {
    let text = deferred("", "%small", OWN, "load i8, ptr @text");
    assert!(!body(&text, "k").contains("call ") && !body(&text, "k").contains("alloca"));
    assert!(body(&text, "deferred_k").contains(PANIC));
}

#[test]
fn a_kernel_that_needs_std_keeps_its_panics() {
    let text = deferred("call void %buffer()", "%small", OWN, "");
    assert!(keeps_its_panic(&text));
}

#[test]
fn the_lane_reads_a_number_that_lies_in_a_buffer() {
    for text in [
        deferred("", "%buffer", NUMBER, ""),
        deferred("store ptr %buffer, ptr %word", "%word", REFERENCE, ""),
    ] {
        let k = body(&text, "k");
        assert!(k.contains("load i64, ptr %buffer"), "{k}");
        assert!(!keeps_its_panic(&text) && !k.contains("store ptr %buffer"));
    }
}

#[test]
fn a_value_that_may_lead_to_a_buffer_is_not_deferred() {
    assert!(keeps_its_panic(&deferred("", "%buffer", OWN, "")));
    assert!(keeps_its_panic(&deferred("", "@counter", OWN, "")));
    let disguised = "%copy = load i64, ptr %buffer store i64 %copy, ptr %word";
    assert!(keeps_its_panic(&deferred(disguised, "%word", OWN, "")));
}

#[test]
fn a_formatter_that_can_tell_when_or_where_it_runs_is_not_deferred() {
    for own in [
        "load i32, ptr @counter",
        "load i32, ptr @mine",
        "call i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
        r#"call void asm "", ""()"#,
        "%n = load i32, ptr %value inttoptr i32 %n to ptr",
    ] {
        assert!(keeps_its_panic(&deferred("", "%small", OWN, own)), "{own}");
    }
}
