//! Shows which component and algorithm ran, for `coll_base_verbose` and for profiles.

use crate::components::operation::Operation;
use crate::selection::{Algorithm, Facts};
use crate::{Call, Team};

struct Choice<'a> {
    operation: &'static str,
    component: &'a str,
    /// UCC does not tell.
    algorithm: Option<&'a str>,
    bytes: usize,
    crowded: bool,
}

impl Team {
    /// A choice of `tuned`'s.
    #[cold]
    pub(crate) fn observe<A: Algorithm>(&self, call: Call<'_>, algorithm: A, Facts { bytes, crowded, .. }: Facts) {
        let algorithm = Some(&*A::show(&algorithm));
        self.show(&call, &Choice { operation: A::OPERATION, component: "tuned", algorithm, bytes, crowded });
    }

    pub(crate) fn observe_component(
        &self,
        call: &Call<'_>,
        operation: &Operation<'_>,
        component: &str,
        algorithm: Option<&str>,
    ) {
        if self.selection.is_observed {
            let bytes = operation.bytes(call.size()).unwrap_or_else(|| operation.own_bytes(call.rank()));
            self.show(call, &Choice { operation: operation.name(), component, algorithm, bytes, crowded: false });
        }
    }

    /// A profile counts the program's calls, so it leaves out the levels within them.
    fn show(&self, call: &Call<'_>, choice: &Choice<'_>) {
        if let Some(meter) = call.engine().meter().filter(|_| call.level().is_none()) {
            let name = match (choice.component, choice.algorithm) {
                ("tuned", Some(algorithm)) => algorithm.to_owned(),
                (component, Some(algorithm)) => format!("{component} {algorithm}"),
                (component, None) => component.to_owned(),
            };
            meter.count_algorithm(choice.operation, &name, call.size(), choice.bytes);
        }
        if self.selection.verbose && call.outer_rank() == 0 {
            self.report(call, choice);
        }
    }

    /// Says what runs, the first time that this communicator uses it.
    fn report(&self, call: &Call<'_>, &Choice { operation, component, algorithm, bytes, crowded }: &Choice<'_>) {
        let level = call.level().map(|level| format!(" {}", level.name)).unwrap_or_default();
        let algorithm = algorithm.map(|name| format!(", algorithm {name}")).unwrap_or_default();
        let (choice, mut reported) =
            ((operation, format!("{level}: component {component}{algorithm}")), self.reported.borrow_mut());
        if !reported.contains(&choice) {
            let (ranks, crowding) = (call.size(), if crowded { " that outnumber the cores" } else { "" });
            let line = format!("tutti: {operation} of {bytes} bytes on {ranks} ranks{crowding}{}\n", choice.1);
            tutti_sys::process::stdio::write_error(&line);
            reported.push(choice);
        }
    }
}
