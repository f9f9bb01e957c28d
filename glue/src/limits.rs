//! Stops what MiniJinja's fuel does not count, such as printing or comparing a list that holds another 2^60 times.
//!
//! A job runs on a thread of its own, with a stack deep enough for any value that fits its memory. Rust cannot kill
//! a thread or unwind out of an allocator, so one that goes too far is put to sleep for good at its next allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{ptr, thread};

const STACK_BYTES: usize = 512 << 20;
/// Time is counted in ticks, so that a suspended machine uses up only one.
const TICK: Duration = Duration::from_millis(20);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Limits {
    pub fuel: u64,
    bytes: i64,
    allocations: i64,
    milliseconds: u64,
}

thread_local! {
    static STOPPED: Cell<*const AtomicBool> = const { Cell::new(ptr::null()) };
    static LEFT: Cell<(i64, i64)> = const { Cell::new((0, 0)) };
}

fn charge(size: i64) {
    // The job's thread keeps the flag alive for as long as the pointer is set.
    let Some(stopped) = (unsafe { STOPPED.get().as_ref() }) else {
        return;
    };
    let (bytes, allocations) = LEFT.get();
    LEFT.set((bytes - size, allocations - i64::from(size > 0)));
    while bytes < size || allocations < 0 || stopped.load(Relaxed) {
        stopped.store(true, Relaxed);
        thread::sleep(Duration::from_secs(3600));
    }
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size() as i64);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size as i64 - layout.size() as i64);
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        charge(-(layout.size() as i64));
        unsafe { System.dealloc(block, layout) }
    }
}

pub enum Halt {
    /// The thread and its memory are lost, so the job must not be tried again.
    Stopped,
    Failed(String),
}

pub fn within<T: Send + 'static>(
    limits: Limits,
    job: impl FnOnce() -> T + Send + std::panic::UnwindSafe + 'static,
) -> Result<T, Halt> {
    let stopped = Arc::new(AtomicBool::new(false));
    let flag = stopped.clone();
    let (sender, receiver) = mpsc::channel();
    let worker = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            LEFT.set((limits.bytes, limits.allocations));
            STOPPED.set(Arc::as_ptr(&flag));
            let outcome = std::panic::catch_unwind(job);
            STOPPED.set(ptr::null());
            sender.send(outcome.ok()).ok();
        })
        .map_err(|error| Halt::Failed(error.to_string()))?;
    for _ in 0..limits.milliseconds / TICK.as_millis() as u64 {
        if let Ok(outcome) = receiver.recv_timeout(TICK) {
            worker.join().ok();
            return outcome.ok_or(Halt::Failed("MiniJinja panicked".into()));
        }
        if stopped.load(Relaxed) {
            break;
        }
    }
    stopped.store(true, Relaxed);
    Err(Halt::Stopped)
}
