//! Completing, starting and cancelling requests.

use tutti_core::request::{Found, Indices};

use crate::prelude::*;

#[inline(always)]
pub fn start(process: &Process, request: &mut RequestHandle) -> Result<()> {
    process.start_request(*request)
}

#[inline]
pub fn startall(process: &Process, requests: &mut [RequestHandle]) -> Result<()> {
    requests.iter().try_for_each(|&request| process.start_request(request))
}

pub fn cancel(process: &Process, request: RequestHandle) -> Result<()> {
    process.cancel_request(request)
}

pub fn request_free(process: &Process, request: &mut RequestHandle) -> Result<()> {
    process.free_request(request)
}

pub fn grequest_start(
    process: &Process,
    query: QueryCallback,
    free: FreeCallback,
    cancel: CancelCallback,
    request: Out<RequestHandle>,
) -> Result<()> {
    request.set(process.start_generalized(query, free, cancel)?)
}

pub fn grequest_complete(process: &Process, request: RequestHandle) -> Result<()> {
    process.complete_generalized(request)
}

#[inline(always)]
pub fn wait(process: &Process, request: &mut RequestHandle, status: OutStatus) -> Result<()> {
    process.wait(request, status)
}

#[inline(always)]
pub fn test(process: &Process, request: &mut RequestHandle, flag: Out<bool>, status: OutStatus) -> Result<()> {
    with_flag(flag, |flag| process.test(request, flag, status))
}

pub fn request_get_status(process: &Process, request: RequestHandle, flag: Out<bool>, status: OutStatus) -> Result<()> {
    with_flag(flag, |flag| process.request_status(request, flag, status))
}

#[inline(always)]
pub fn waitall(process: &Process, requests: &mut [RequestHandle], statuses: OutStatuses) -> Result<()> {
    process.wait_all(requests, |index| statuses.at(index))
}

#[inline]
pub fn testall(
    process: &Process,
    requests: &mut [RequestHandle],
    flag: Out<bool>,
    statuses: OutStatuses,
) -> Result<()> {
    with_flag(flag, |flag| process.test_all(requests, flag, |index| statuses.at(index)))
}

pub fn request_get_status_all(
    process: &Process,
    requests: &[RequestHandle],
    flag: Out<bool>,
    statuses: OutStatuses,
) -> Result<()> {
    with_flag(flag, |flag| process.status_of_all(requests, flag, |index| statuses.at(index)))
}

#[inline]
pub fn waitany(process: &Process, requests: &mut [RequestHandle], index: Out<i32>, status: OutStatus) -> Result<()> {
    let found = process.find_complete(requests, true)?;
    report_any(found, index, status, |index| process.conclude(&mut requests[index], status))
}

#[inline]
pub fn testany(
    process: &Process,
    requests: &mut [RequestHandle],
    index: Out<i32>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result<()> {
    let found = process.find_complete(requests, false)?;
    flag.set(found != Found::NoneYet)?;
    report_any(found, index, status, |index| process.conclude(&mut requests[index], status))
}

pub fn request_get_status_any(
    process: &Process,
    requests: &[RequestHandle],
    index: Out<i32>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result<()> {
    let found = process.find_complete(requests, false)?;
    flag.set(found != Found::NoneYet)?;
    report_any(found, index, status, |index| process.inspect(requests[index], status))
}

pub fn waitsome(
    process: &Process,
    requests: &mut [RequestHandle],
    count: Out<i32>,
    indices: OutArray<i32>,
    statuses: OutStatuses,
) -> Result<()> {
    let found = find_some(process, requests, true, count, indices)?;
    process.conclude_some(requests, &found, |index| statuses.at(index))
}

pub fn testsome(
    process: &Process,
    requests: &mut [RequestHandle],
    count: Out<i32>,
    indices: OutArray<i32>,
    statuses: OutStatuses,
) -> Result<()> {
    let found = find_some(process, requests, false, count, indices)?;
    process.conclude_some(requests, &found, |index| statuses.at(index))
}

pub fn request_get_status_some(
    process: &Process,
    requests: &[RequestHandle],
    count: Out<i32>,
    indices: OutArray<i32>,
    statuses: OutStatuses,
) -> Result<()> {
    let found = find_some(process, requests, false, count, indices)?;
    process.inspect_some(requests, &found, |index| statuses.at(index))
}

/// Sets the flag also when the request has failed.
#[inline(always)]
fn with_flag(flag: Out<bool>, test: impl FnOnce(&mut bool) -> Result<()>) -> Result<()> {
    let mut is_complete = false;
    let result = test(&mut is_complete);
    flag.set(is_complete).and(result)
}

#[inline(always)]
fn report_any(
    found: Found<usize>,
    index: Out<i32>,
    status: OutStatus,
    report: impl FnOnce(usize) -> Result<()>,
) -> Result<()> {
    match found {
        Found::Complete(found) => index.set(found as i32).and(report(found)),
        Found::NoneYet => index.set(UNDEFINED),
        Found::NoneActive => {
            status.set_empty();
            index.set(UNDEFINED)
        }
    }
}

/// Finds the complete requests, and tells the program how many and which they are.
#[inline(always)]
fn find_some(
    process: &Process,
    requests: &[RequestHandle],
    blocks: bool,
    count: Out<i32>,
    indices: OutArray<i32>,
) -> Result<Indices> {
    indices.check(requests.len())?;
    let (total, found) = match process.find_all_complete(requests, blocks)? {
        Found::Complete(found) => (found.len() as i32, found),
        Found::NoneYet => (0, Indices::new()),
        Found::NoneActive => (UNDEFINED, Indices::new()),
    };
    count.set(total)?;
    indices.write(found.iter().map(|&index| index as i32))?;
    Ok(found)
}
