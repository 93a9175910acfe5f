//! Categories: one for each area of parameters, two for what is measured, and a root that holds them.

use std::sync::LazyLock;

use tutti_params::DECLARATIONS;

use super::performance::{self, VariableClass};
use super::{at, control, event};
use crate::error::Result;

#[derive(Default)]
pub struct Category {
    pub name: &'static str,
    pub description: String,
    pub control_variables: Vec<i32>,
    pub performance_variables: Vec<i32>,
    pub events: Vec<i32>,
    pub categories: Vec<i32>,
}

pub static CATEGORIES: LazyLock<Vec<Category>> = LazyLock::new(|| {
    let new = |name, description: &str| Category { name, description: description.into(), ..Category::default() };
    let measured = |levels| indices(&performance::VARIABLES, |one| (one.class() == VariableClass::Level) == levels);
    let mut all = vec![
        new("tutti", "Everything that Tutti offers to tools."),
        Category {
            performance_variables: measured(false),
            events: indices(&event::EVENTS, |_| true),
            ..new("traffic", "What this process sends.")
        },
        Category { performance_variables: measured(true), ..new("queues", "What waits to be matched.") },
    ];
    all.extend(DECLARATIONS.chunk_by(|one, next| one.area == next.area).map(|area| Category {
        control_variables: indices(&control::VARIABLES, |variable| variable.parameter.area == area[0].area),
        ..new(area[0].area, &format!("The parameters of the area {}.", area[0].area))
    }));
    all[0].categories = (1..all.len() as i32).collect();
    all
});

pub fn get(index: i32) -> Result<&'static Category> {
    at(&CATEGORIES, index, "categories")
}

fn indices<T>(items: &[T], belongs: impl Fn(&T) -> bool) -> Vec<i32> {
    (0..).zip(items).filter(|(_, item)| belongs(item)).map(|(index, _)| index).collect()
}
