//! A short way to define the C functions that are one expression.

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            $body
        }
    )*};
}
pub(crate) use functions;
