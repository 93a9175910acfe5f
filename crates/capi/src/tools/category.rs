//! Categories.

use tutti_core::tools::category::{self, CATEGORIES};
use tutti_core::tools::index_of;

use super::{give, give_text};
use crate::prelude::*;

pub fn t_category_get_num(_process: &Process, num_cat: Out<i32>) -> Result<()> {
    num_cat.set(CATEGORIES.len() as i32)
}

/// The categories are fixed when the library is built.
pub fn t_category_changed(_process: &Process, update_number: Out<i32>) -> Result<()> {
    update_number.set(0)
}

pub fn t_category_get_index(_process: &Process, name: &CStr, cat_index: Out<i32>) -> Result<()> {
    let name = name.to_bytes();
    cat_index.set(index_of(CATEGORIES.iter().position(|one| one.name.as_bytes() == name), name, "category")?)
}

pub fn t_category_get_info(
    _process: &Process,
    cat_index: i32,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
    desc: Option<OutString>,
    desc_len: Option<&mut i32>,
    num_cvars: Option<Out<i32>>,
    num_pvars: Option<Out<i32>>,
    num_categories: Option<Out<i32>>,
) -> Result<()> {
    let category = category::get(cat_index)?;
    give_text(name, name_len, category.name)?;
    give_text(desc, desc_len, &category.description)?;
    give(num_cvars, category.control_variables.len() as i32)?;
    give(num_pvars, category.performance_variables.len() as i32)?;
    give(num_categories, category.categories.len() as i32)
}

pub fn t_category_get_num_events(_process: &Process, cat_index: i32, num_events: Out<i32>) -> Result<()> {
    num_events.set(category::get(cat_index)?.events.len() as i32)
}

pub fn t_category_get_cvars(_process: &Process, cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    indices.write(category::get(cat_index)?.control_variables.iter().copied())
}

pub fn t_category_get_pvars(_process: &Process, cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    indices.write(category::get(cat_index)?.performance_variables.iter().copied())
}

pub fn t_category_get_events(_process: &Process, cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    indices.write(category::get(cat_index)?.events.iter().copied())
}

pub fn t_category_get_categories(_process: &Process, cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    indices.write(category::get(cat_index)?.categories.iter().copied())
}
