//! The derive macro of `tutti-mpi`, which exports and tests it.
#![forbid(unsafe_code)]

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Result, Type, parse_macro_input, parse_quote, parse_quote_spanned};

/// Implements `Datatype` for a `Copy` struct whose fields all implement it.
#[proc_macro_derive(Datatype)]
pub fn derive_datatype(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    implementation(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn implementation(input: &DeriveInput) -> Result<TokenStream> {
    let (name, fields, mut generics) = (&input.ident, fields_of(input)?, input.generics.clone());
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    for kind in fields.iter().map(|field| &field.ty) {
        if matches!(kind, Type::Reference(_)) {
            return Err(Error::new_spanned(kind, "a reference means nothing on another rank; store the value itself"));
        }
        bounds.push(parse_quote_spanned!(kind.span()=> #kind: ::tutti_mpi::Datatype));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.members().collect();
    // A later attribute may rewrite the struct, so the compiler finds the fields' types and checks that none is missed.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::tutti_mpi::Datatype for #name #arguments #bounds {
            const SHAPE: &'static ::tutti_mpi::__derive::Shape = &::tutti_mpi::__derive::Shape::structure(
                ::core::mem::size_of::<Self>(),
                const {
                    let _ = |Self { #(#members: _),* }: Self| ();
                    &[#(::tutti_mpi::__derive::Field::new(
                        ::core::mem::offset_of!(Self, #members),
                        |__whole: Self| __whole.#members,
                    )),*]
                },
            );
        }
    })
}

fn fields_of(input: &DeriveInput) -> Result<&Fields> {
    let refusal = match &input.data {
        Data::Struct(structure) => return Ok(&structure.fields),
        Data::Enum(_) => "an enum cannot be a `Datatype`: a peer may send bytes that are no variant; send an integer",
        Data::Union(_) => "a union cannot be a `Datatype`: some of its bytes may be uninitialised; use a struct",
    };
    Err(Error::new_spanned(&input.ident, refusal))
}
