//! Events and their sources.

use tutti_core::datatype::handle_of;
use tutti_core::tools::enumeration::EVENT_ELEMENTS;
use tutti_core::tools::event::{
    self, DroppedCallback, ELEMENT_LAYOUT, EVENTS, EventCallback, EventFreeCallback, SOURCES, Safety, SourceOrder,
};
use tutti_core::tools::{Binding, Verbosity, at, index_of};
use tutti_datatype::Basic;

use super::{Place, give, give_no_hints, give_text};
use crate::arguments::array_length;
use crate::prelude::*;

pub fn t_source_get_num(_process: &Process, num_sources: Out<i32>) -> Result<()> {
    num_sources.set(SOURCES.len() as i32)
}

pub fn t_source_get_info(
    process: &Process,
    source_index: i32,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
    desc: Option<OutString>,
    desc_len: Option<&mut i32>,
    ordering: Option<Out<SourceOrder>>,
    ticks_per_second: Option<Out<i64>>,
    max_ticks: Option<Out<i64>>,
    info: Option<Out<InfoHandle>>,
) -> Result<()> {
    let source = at(&SOURCES, source_index, "sources")?;
    give_text(name, name_len, source.0)?;
    give_text(desc, desc_len, source.1)?;
    give(ordering, SourceOrder::Ordered)?;
    give(ticks_per_second, event::TICKS_PER_SECOND)?;
    give(max_ticks, i64::MAX)?;
    give_no_hints(process, info)
}

pub fn t_source_get_timestamp(_process: &Process, source_index: i32, timestamp: Out<i64>) -> Result<()> {
    at(&SOURCES, source_index, "sources")?;
    timestamp.set(event::timestamp())
}

pub fn t_event_get_num(_process: &Process, num_events: Out<i32>) -> Result<()> {
    num_events.set(EVENTS.len() as i32)
}

pub fn t_event_get_index(_process: &Process, name: &CStr, event_index: Out<i32>) -> Result<()> {
    let name = name.to_bytes();
    event_index.set(index_of(EVENTS.iter().position(|one| one.name.as_bytes() == name), name, "event")?)
}

pub fn t_event_get_info(
    process: &Process,
    event_index: i32,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
    verbosity: Option<Out<Verbosity>>,
    array_of_datatypes: Option<OutArray<DatatypeHandle>>,
    array_of_displacements: Option<OutArray<i64>>,
    num_elements: Option<&mut i32>,
    enumtype: Option<Out<usize>>,
    info: Option<Out<InfoHandle>>,
    desc: Option<OutString>,
    desc_len: Option<&mut i32>,
    bind: Option<Out<Binding>>,
) -> Result<()> {
    let event = event::get(event_index)?;
    give_text(name, name_len, event.name)?;
    give_text(desc, desc_len, event.description)?;
    if let Some(num_elements) = num_elements {
        let fitting = || {
            let room = array_length((*num_elements).into(), "num_elements", Class::Arg);
            room.map(|room| ELEMENT_LAYOUT.iter().take(room))
        };
        if let Some(datatypes) = array_of_datatypes {
            datatypes.write(fitting()?.map(|&(basic, _)| handle_of(basic)))?;
        }
        if let Some(displacements) = array_of_displacements {
            displacements.write(fitting()?.map(|&(_, offset)| offset as i64))?;
        }
        *num_elements = ELEMENT_LAYOUT.len() as i32;
    }
    give(verbosity, Verbosity::User)?;
    give(enumtype, EVENT_ELEMENTS)?;
    give(bind, Binding::NoObject)?;
    give_no_hints(process, info)
}

pub fn t_event_handle_alloc(
    process: &Process,
    event_index: i32,
    _obj_handle: Address,
    info: InfoHandle,
    event_registration: Out<usize>,
) -> Result<()> {
    process.hints(info)?;
    event_registration.set(process.new_registration(event::get(event_index)?))
}

pub fn t_event_handle_free(process: &Process, registration: usize, free_cb_function: EventFreeCallback) -> Result<()> {
    process.free_registration(registration, free_cb_function)
}

pub fn t_event_handle_set_info(process: &Process, registration: usize, info: InfoHandle) -> Result<()> {
    process.check_registration(registration)?;
    process.hints(info).map(drop)
}

pub fn t_event_handle_get_info(process: &Process, registration: usize, info_used: Out<InfoHandle>) -> Result<()> {
    process.check_registration(registration)?;
    give_no_hints(process, Some(info_used))
}

pub fn t_event_register_callback(
    process: &Process,
    registration: usize,
    cb_safety: Option<Safety>,
    info: InfoHandle,
    event_cb_function: Option<EventCallback>,
) -> Result<()> {
    process.hints(info)?;
    process.set_event_callback(registration, known(cb_safety)?, event_cb_function)
}

pub fn t_event_callback_set_info(
    process: &Process,
    registration: usize,
    cb_safety: Option<Safety>,
    info: InfoHandle,
) -> Result<()> {
    known(cb_safety)?;
    t_event_handle_set_info(process, registration, info)
}

pub fn t_event_callback_get_info(
    process: &Process,
    registration: usize,
    cb_safety: Option<Safety>,
    info_used: Out<InfoHandle>,
) -> Result<()> {
    known(cb_safety)?;
    t_event_handle_get_info(process, registration, info_used)
}

pub fn t_event_set_dropped_handler(
    process: &Process,
    registration: usize,
    dropped_cb_function: Option<DroppedCallback>,
) -> Result<()> {
    process.set_dropped_handler(registration, dropped_cb_function)
}

pub fn t_event_read(process: &Process, event_instance: usize, element_index: i32, buffer: Address) -> Result<()> {
    let (elements, place) = (process.event_instance(event_instance)?.elements, Place::new(buffer)?);
    // SAFETY: each element is written as the type that the layout gives it.
    unsafe {
        match at(&ELEMENT_LAYOUT, element_index, "elements")?.0 {
            Basic::Int => place.write(elements.peer),
            _ => place.write(elements.bytes),
        }
    }
    Ok(())
}

pub fn t_event_copy(process: &Process, event_instance: usize, buffer: Address) -> Result<()> {
    let elements = process.event_instance(event_instance)?.elements;
    // SAFETY: the layout describes this structure.
    unsafe { Place::new(buffer)?.write(elements) };
    Ok(())
}

pub fn t_event_get_timestamp(process: &Process, event_instance: usize, event_timestamp: Out<i64>) -> Result<()> {
    event_timestamp.set(process.event_instance(event_instance)?.timestamp)
}

pub fn t_event_get_source(process: &Process, event_instance: usize, source_index: Out<i32>) -> Result<()> {
    process.event_instance(event_instance)?;
    source_index.set(0)
}

fn known(safety: Option<Safety>) -> Result<Safety> {
    safety.ok_or_else(|| Error::new(Class::ToolInvalid, "cb_safety is no MPI_T_CB_REQUIRE_ constant."))
}
