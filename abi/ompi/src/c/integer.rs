//! The integers that do not convert one to one.

use tutti_capi::arguments::CValue;
use tutti_core::attribute::key;
use tutti_core::comm::SplitType as Split;

use crate::coded;
use crate::common::{neutral, own};

/// A class that Open MPI lacks is shown as the one that it returns in that case.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ErrorCode(pub i32);

impl CValue<i32> for ErrorCode {
    #[inline(always)]
    fn load(self) -> i32 {
        coded::ErrorCode(self.0).load()
    }

    #[inline(always)]
    fn store(code: i32) -> Self {
        Self(if code == 0 { 0 } else { known_to_open_mpi(code) })
    }
}

#[cold]
#[inline(never)]
fn known_to_open_mpi(code: i32) -> i32 {
    match code {
        neutral::MPI_ERR_ERRHANDLER => own::MPI_ERR_ARG,
        neutral::MPI_ERR_ABI => own::MPI_ERR_OTHER,
        neutral::MPI_T_ERR_NOT_ACCESSIBLE | neutral::MPI_T_ERR_NOT_SUPPORTED => own::MPI_T_ERR_INVALID,
        _ => coded::ErrorCode::store(code).0,
    }
}

impl From<ErrorCode> for i32 {
    #[inline(always)]
    fn from(code: ErrorCode) -> Self {
        code.0
    }
}

/// Also takes `MPI_FT`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Keyval(pub i32);

impl CValue<i32> for Keyval {
    fn load(self) -> i32 {
        if self.0 == own::MPI_FT { key::NEVER_SET } else { coded::Keyval(self.0).load() }
    }

    fn store(value: i32) -> Self {
        Self(coded::Keyval::store(value).0)
    }
}

/// Also takes the `OMPI_COMM_TYPE_` constants.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SplitType(pub i32);

impl CValue<i32> for SplitType {
    fn load(self) -> i32 {
        let split = match self.0 {
            own::OMPI_COMM_TYPE_HWTHREAD => Split::Thread,
            own::OMPI_COMM_TYPE_CORE => Split::Core,
            own::OMPI_COMM_TYPE_L1CACHE => Split::Cache1,
            own::OMPI_COMM_TYPE_L2CACHE => Split::Cache2,
            own::OMPI_COMM_TYPE_L3CACHE => Split::Cache3,
            own::OMPI_COMM_TYPE_SOCKET => Split::Package,
            own::OMPI_COMM_TYPE_NUMA => Split::Numa,
            // Tutti knows no part of a cluster between a socket and a node, and none above.
            own::OMPI_COMM_TYPE_BOARD..=own::OMPI_COMM_TYPE_CLUSTER => Split::Shared,
            other => return coded::SplitType(other).load(),
        };
        split as i32
    }

    fn store(value: i32) -> Self {
        Self(coded::SplitType::store(value).0)
    }
}
