//! Runs compiled code that may trap, on memory between two guard pages.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::{mem, ptr, slice};

/// Each function under test takes two arrays and a length.
pub type Code = extern "C" fn(*mut u8, *mut u8, i64) -> i64;

/// A multiple of any page size.
pub const MEMORY: usize = 1 << 16;

/// Readable and writable bytes, with none on either side.
pub struct Memory(*mut u8);

impl Memory {
    pub fn new() -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and the protected range lies inside it.
        unsafe {
            let region = libc::mmap(ptr::null_mut(), 3 * MEMORY, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(region, libc::MAP_FAILED);
            let start = region.byte_add(MEMORY);
            let access = libc::PROT_READ | libc::PROT_WRITE;
            assert_eq!(libc::mprotect(start, MEMORY, access), 0);
            Self(start.cast())
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: `new` made this range accessible.
        unsafe { slice::from_raw_parts_mut(self.0, MEMORY) }
    }

    /// Gives the function's result, or the address of the instruction that trapped.
    pub fn run(&mut self, code: Code, arrays: [usize; 2], length: i64) -> Result<i64, usize> {
        let [a, b] = arrays.map(|offset| self.0.wrapping_add(offset));
        catch_traps(&mut || code(a, b, length))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.0.sub(MEMORY).cast(), 3 * MEMORY) };
    }
}

struct Call<'a> {
    body: &'a mut dyn FnMut() -> i64,
    caller: libc::ucontext_t,
    outcome: Result<i64, usize>,
}

thread_local! {
    static CURRENT: Cell<*mut Call<'static>> = const { Cell::new(ptr::null_mut()) };
}

/// The body runs as a coroutine, which a trap abandons.
fn catch_traps(body: &mut dyn FnMut() -> i64) -> Result<i64, usize> {
    static HANDLERS: Once = Once::new();
    let mut stack = Vec::<u8>::with_capacity(1 << 18);
    // SAFETY: both contexts and the stack outlive the coroutine, and it holds nothing to drop.
    unsafe {
        HANDLERS.call_once(|| {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_trap as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            for signal in [libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE] {
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        });
        let (caller, outcome) = (mem::zeroed(), Err(0));
        let call = &mut Call {
            body,
            caller,
            outcome,
        } as *mut Call;
        let mut coroutine: libc::ucontext_t = mem::zeroed();
        libc::getcontext(&mut coroutine);
        coroutine.uc_stack.ss_sp = stack.as_mut_ptr().cast();
        coroutine.uc_stack.ss_size = stack.capacity();
        coroutine.uc_link = &raw mut (*call).caller;
        libc::makecontext(&mut coroutine, enter, 0);
        CURRENT.set(call.cast());
        libc::swapcontext(&raw mut (*call).caller, &coroutine);
        CURRENT.set(ptr::null_mut());
        (*call).outcome
    }
}

extern "C" fn enter() {
    let call = CURRENT.get();
    // SAFETY: `catch_traps` has just set it.
    unsafe { (*call).outcome = Ok(((*call).body)()) };
}

extern "C" fn on_trap(signal: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let call = CURRENT.get();
    // SAFETY: the kernel passes a context, and `call` is live while it is set.
    unsafe {
        if call.is_null() {
            libc::signal(signal, libc::SIG_DFL);
            return;
        }
        let registers = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let address = registers.gregs[libc::REG_RIP as usize];
        #[cfg(target_arch = "aarch64")]
        let address = registers.pc;
        (*call).outcome = Err(address as usize);
        libc::setcontext(&raw const (*call).caller);
    }
}
