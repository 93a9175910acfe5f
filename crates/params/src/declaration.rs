//! The `params!` macro, and what it records about each parameter.

use crate::Params;
use crate::kind::Form;

/// All that is known about one parameter.
#[derive(Debug)]
pub struct Declaration {
    pub name: &'static str,
    /// The part of Tutti that the parameter tunes.
    pub area: &'static str,
    pub default: &'static str,
    pub open_mpi: &'static [Alias],
    pub(crate) doc: &'static str,
    pub(crate) takes: fn() -> String,
    pub(crate) form: fn() -> Form,
    pub(crate) set: fn(&mut Params, &str) -> Option<()>,
    pub(crate) show: fn(&Params) -> String,
}

/// Open MPI's name for a parameter.
#[derive(Debug)]
pub struct Alias {
    pub name: &'static str,
    /// Rewrites a value of Open MPI's as one of ours.
    pub(crate) translate: fn(&str) -> &str,
}

impl Declaration {
    pub fn doc(&self) -> &'static str {
        self.doc.trim()
    }

    /// Describes the values that the parameter takes.
    pub fn takes(&self) -> String {
        (self.takes)()
    }

    pub fn form(&self) -> Form {
        (self.form)()
    }

    /// Sets the parameter in `params`, and returns whether `text` is a value that it takes.
    pub fn assign(&self, params: &mut Params, text: &str) -> bool {
        (self.set)(params, text).is_some()
    }

    /// The parameter's value in `params`, as a user would write it.
    pub fn value(&self, params: &Params) -> String {
        (self.show)(params)
    }

    /// The environment variable that sets the parameter.
    pub fn variable(&self) -> String {
        format!("TUTTI_{}", self.name.to_ascii_uppercase())
    }
}

/// Declares the parameters of one area. `declared/mod.rs` lists the areas.
///
/// ```text
/// params! {
///     area engine;
///     /// What it does, and what changing it costs.
///     #[param(default = "4KiB", within = 64..=65536, open_mpi = ["btl_a", "btl_b" => translate])]
///     name: ByteSize,
/// }
/// ```
///
/// `within` and `open_mpi` are optional. The type is any [`Kind`](crate::kind::Kind); `choice!` declares enumerations.
macro_rules! params {
    (area $area:ident; $($fields:tt)*) => {
        macro_rules! $area {
            ($later:tt $earlier:tt) => { gather_areas! { $later $earlier { $area { $($fields)* } } } };
        }
    };
}

/// Collects the fields of each listed area in turn, because one struct cannot be declared in pieces.
macro_rules! gather_areas {
    ([$next:ident $($later:ident)*] { $($earlier:tt)* } { $($latest:tt)* }) => {
        $next! { [$($later)*] { $($earlier)* $($latest)* } }
    };
    ([] { $($earlier:tt)* } { $($latest:tt)* }) => {
        define_params! { $($earlier)* $($latest)* }
    };
}

macro_rules! define_params {
    ($($area:ident { $(
        $(#[doc = $doc:literal])+
        #[param(
            default = $default:literal
            $(, within = $within:expr)?
            $(, open_mpi = [$($alias:literal $(=> $translate:path)?),* $(,)?])? $(,)?
        )]
        $name:ident: $kind:ty,
    )* })*) => {
        /// The value of every parameter.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Params {
            $($($(#[doc = $doc])+ pub $name: <$kind as Kind>::Value,)*)*
        }

        impl Default for Params {
            fn default() -> Self {
                Self { $($($name: <$kind as Kind>::parse($default).expect("a declared default is valid"),)*)* }
            }
        }

        /// Every parameter, area by area.
        pub static DECLARATIONS: &[$crate::Declaration] = &[$($($crate::Declaration {
            name: stringify!($name),
            area: stringify!($area),
            default: $default,
            open_mpi: &[$($($crate::Alias { name: $alias, translate: |value| $($translate)?(value) },)*)?],
            doc: concat!($($doc),+),
            takes: || <$kind as Kind>::takes() $(+ &$crate::kind::describe_range::<$kind>($within))?,
            form: <$kind as Kind>::form,
            set: |params, text| {
                params.$name = <$kind as Kind>::parse(text)$(.filter(|value| ($within).contains(value)))??;
                Some(())
            },
            show: |params| <$kind as Kind>::show(&params.$name),
        },)*)*];
    };
}
