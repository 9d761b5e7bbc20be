//! The functions that programs call, under libomptarget's names.
//!
//! [`forklift_abi::offload`] and the OpenMP specification say what each takes, and the caller
//! vouches for every pointer.

/// Exports functions, and lists them in `symbols`.
macro_rules! exports {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)?
        $body:block)*) => {
        $(
            $(#[$doc])*
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($parameter: $ty),*) $(-> $result)? $body
        )*

        pub(super) fn symbols() -> impl Iterator<Item = (&'static str, *const u8)> {
            [$((stringify!($name), $name as *const u8)),*].into_iter()
        }
    };
}

mod constructs;
mod routines;

/// The name and address of each entry point, as `cranelift_jit::JITBuilder::symbols` takes them.
pub fn symbols() -> impl Iterator<Item = (&'static str, *const u8)> {
    constructs::symbols().chain(routines::symbols())
}
