//! A closure as the operation of one blocking reduction.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use tutti_core::errhandler::Subject;
use tutti_core::handle::{DatatypeHandle, OpHandle};
use tutti_core::op::UserFunction;

use crate::call::Call;
use crate::{Datatype, Result};

type Function<'a> = Box<dyn Fn(*const u8, *mut u8, usize, DatatypeHandle) + 'a>;

/// Dropping it frees the operation, and then resumes the closure's first panic.
pub struct UserOp<'closure> {
    pub handle: OpHandle,
    panic: Arc<Mutex<Option<Box<dyn Any + Send>>>>,
    closure: PhantomData<&'closure ()>,
}

impl<'closure> UserOp<'closure> {
    /// It must be used only with a datatype whose element is one `T`.
    #[track_caller]
    pub fn new<T: Datatype>(combine: &'closure (impl Fn(T, T) -> T + Sync)) -> Result<Self> {
        let panic = Arc::new(Mutex::new(None));
        let kept = Arc::clone(&panic);
        let function: Function<'closure> = Box::new(move |left, right, count, _| {
            let (left, right) = (left.cast::<T>(), right.cast::<T>());
            // SAFETY: the runtime passes `count` whole elements on each side, in memory of any alignment.
            let apply = |index| unsafe {
                let (left, right) = (left.add(index), right.add(index));
                right.write_unaligned(combine(left.read_unaligned(), right.read_unaligned()));
            };
            // Peers may be using this rank's buffers, so the collective must run to its end.
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if kept.is_none() {
                *kept = catch_unwind(AssertUnwindSafe(|| (0..count).for_each(apply))).err();
            }
        });
        // SAFETY: only the lifetime changes. A blocking call keeps no operation, and `drop` frees this one in time.
        let function = unsafe { std::mem::transmute::<Function<'closure>, UserFunction>(function) };
        Ok(Self { handle: create(function)?, panic, closure: PhantomData })
    }
}

#[track_caller]
fn create(function: UserFunction) -> Result<OpHandle> {
    Call::new("MPI_Op_create", Subject::None).run(|process| process.create_op(function, usize::MAX, false))
}

impl Drop for UserOp<'_> {
    fn drop(&mut self) {
        // It fails only in a forked child, which never calls the operation.
        let _ = Call::new("MPI_Op_free", Subject::None).run(|process| process.free_op(self.handle));
        let panic = self.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}
