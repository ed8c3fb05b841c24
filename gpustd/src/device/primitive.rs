//! The functions that the linker defines for each device.
//!
//! A host build has them too, so that kernels are type-checked there. Nothing reaches them, because
//! the host has no [`Lane`](super::Lane).

macro_rules! primitives {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $symbol:literal;)*) => {
        #[cfg(target_os = "cuda")]
        unsafe extern "C" {
            $(#[link_name = $symbol] pub fn $name($($argument: $type),*) $(-> $result)?;)*
        }
        $(
            #[cfg(not(target_os = "cuda"))]
            pub unsafe fn $name($(_: $type),*) $(-> $result)? {
                unreachable!("only a kernel has lanes")
            }
        )*
    };
}

primitives! {
    fn register(which: u32) -> u32 = "__gpustd_register";
    fn lane_in_block() -> u32 = "__gpustd_lane_in_block";
    fn block_in_grid() -> u64 = "__gpustd_block_in_grid";
    fn block_barrier() = "__gpustd_block_barrier";
    fn converge() = "__gpustd_converge";
    fn opaque(value: u32) -> u32 = "__gpustd_opaque";
    fn warp_barrier() = "__gpustd_warp_barrier";
    fn ballot(vote: bool) -> u32 = "__gpustd_ballot";
    fn shuffle(value: u32, lane: u32) -> u32 = "__gpustd_shuffle";
    fn shuffle_xor(value: u32, mask: u32) -> u32 = "__gpustd_shuffle_xor";
    fn shuffle_down(value: u32, distance: u32) -> u32 = "__gpustd_shuffle_down";
    fn shuffle_up(value: u32, distance: u32) -> u32 = "__gpustd_shuffle_up";
    fn dynamic_shared() -> *mut u8 = "__gpustd_dynamic_shared";
    fn shared_array(request: *const u8) -> *mut u8 = "__gpustd_shared_array";
    fn load8(address: *const u8) -> u8 = "__gpustd_racy_load8";
    fn store8(address: *mut u8, value: u8) = "__gpustd_racy_store8";
    fn load16(address: *const u16) -> u16 = "__gpustd_racy_load16";
    fn store16(address: *mut u16, value: u16) = "__gpustd_racy_store16";
    fn load32(address: *const u32) -> u32 = "__gpustd_racy_load32";
    fn store32(address: *mut u32, value: u32) = "__gpustd_racy_store32";
    fn load64(address: *const u64) -> u64 = "__gpustd_racy_load64";
    fn store64(address: *mut u64, value: u64) = "__gpustd_racy_store64";
    fn add32(address: *mut u32, value: u32) -> u32 = "__gpustd_racy_add32";
    fn add64(address: *mut u64, value: u64) -> u64 = "__gpustd_racy_add64";
    fn add_f32(address: *mut f32, value: f32) -> f32 = "__gpustd_racy_add_f32";
    fn add_f64(address: *mut f64, value: f64) -> f64 = "__gpustd_racy_add_f64";
    fn extreme32(address: *mut u32, value: u32, kind: u32) -> u32 = "__gpustd_racy_extreme32";
    fn extreme64(address: *mut u64, value: u64, kind: u32) -> u64 = "__gpustd_racy_extreme64";
    fn at_exit(function: unsafe extern "C" fn()) = "__gpustd_at_exit";
    fn leave_kernel() -> ! = "__gpustd_leave_kernel";
    fn expose(address: *const u8) = "__gpustd_expose";
}
