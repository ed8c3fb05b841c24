//! A kernel means what its source does. In each case, leaving an unnamed item out of the GPU's build
//! would give another number, or not compile.

use gpustd::device::Disjoint;
use gpustd::{gpu, kernel};

/// Defines a kernel and a test that both run the module's `value`.
macro_rules! agree {
    ($expected:expr) => {
        #[kernel]
        fn compute(mut output: Disjoint<u32>) {
            *output.get_mut().unwrap() = value();
        }

        #[test]
        fn on_both_sides() {
            let on_device = gpu::launch::<u32>(concat!(module_path!(), "::compute"), 1, 1);
            assert_eq!((value(), on_device.unwrap()[0]), ($expected, $expected));
        }
    };
}

mod constants_from_a_glob {
    use super::*;
    use gpustd_host_tests::codes::*;

    fn value() -> u32 {
        match std::hint::black_box(1) {
            ADD => 6 + 7,
            MUL => 6 * 7,
            _ => 0,
        }
    }
    agree!(42);
}

mod a_destructor_in_an_unnamed_constant {
    use super::*;

    struct Guard<'a>(&'a mut u32);
    const _: () = {
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                *self.0 = 1;
            }
        }
    };

    fn value() -> u32 {
        let mut flag = 0;
        drop(Guard(&mut flag));
        flag
    }
    agree!(1);
}

mod a_method_from_a_macro {
    use super::*;

    struct Wrapper(u32);

    impl std::ops::Deref for Wrapper {
        type Target = u32;

        fn deref(&self) -> &u32 {
            &self.0
        }
    }

    macro_rules! hide_the_numbers_method {
        () => {
            impl Wrapper {
                fn count_ones(&self) -> u32 {
                    100
                }
            }
        };
    }
    hide_the_numbers_method!();

    fn value() -> u32 {
        Wrapper(7).count_ones()
    }
    agree!(100);
}

mod operators_from_a_macro {
    use super::*;

    #[derive(Clone, Copy)]
    struct Number(u32);

    macro_rules! operator {
        ($name:ident, $method:ident) => {
            impl std::ops::$name for Number {
                type Output = Self;

                fn $method(self, other: Self) -> Self {
                    Self(std::ops::$name::$method(self.0, other.0))
                }
            }
        };
    }
    operator!(Add, add);
    operator!(Mul, mul);

    fn value() -> u32 {
        (Number(3) * Number(4) + Number(1)).0
    }
    agree!(13);
}

mod the_crates_own_settings {
    use super::*;

    fn value() -> u32 {
        let same = [
            cfg!(test),
            module_path!() == "kernels::meaning::the_crates_own_settings",
            env!("CARGO_PKG_NAME") == "gpustd-host-tests",
            include_str!("../../Cargo.toml").contains("name = \"gpustd-host-tests\""),
        ];
        same.into_iter().map(u32::from).sum()
    }
    agree!(4);
}
