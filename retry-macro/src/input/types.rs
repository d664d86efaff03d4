//! What the syntax of a type says about it.

use proc_macro2::Ident;
use syn::{GenericArgument, Generics, Path, PathArguments, Type, TypeParamBound, WherePredicate};

use crate::tokens::{is_among, last_segment};

/// Traits that say nothing about how a value is used.
const MARKERS: &str = "Send Sync Sized Unpin";

/// `ty` without its parentheses, the invisible ones of `macro_rules!` included.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

fn type_path(ty: &Type) -> Option<&Path> {
    match bare_type(ty) {
        Type::Path(path) => Some(&path.path),
        _ => None,
    }
}

/// The `Name` of `module::Name<A>`, or nothing.
pub fn type_name(ty: &Type) -> String {
    type_path(ty).map(last_segment).unwrap_or_default()
}

/// The `A` and `B` of `Name<'a, A, B>`.
pub fn type_arguments(ty: &Type) -> impl Iterator<Item = &Type> {
    type_path(ty).into_iter().flat_map(path_arguments)
}

fn path_arguments(path: &Path) -> impl Iterator<Item = &Type> {
    let arguments = match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(angled)) => Some(&angled.args),
        _ => None,
    };
    arguments.into_iter().flatten().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

/// The bounds of `impl Trait`, `dyn Trait` or one of the function's type parameters.
pub struct Bounds<'a> {
    /// Without the [`MARKERS`].
    pub traits: Vec<&'a Path>,
    pub is_static: bool,
}

impl<'a> Bounds<'a> {
    pub fn of(ty: &'a Type, generics: &'a Generics) -> Option<Self> {
        let written = match bare_type(ty) {
            Type::ImplTrait(opaque) => opaque.bounds.iter().collect(),
            Type::TraitObject(object) => object.bounds.iter().collect(),
            _ => bounds_of_parameter(type_path(ty)?.get_ident()?, generics)?,
        };
        let mut bounds = Self { traits: Vec::new(), is_static: false };
        for bound in written {
            match bound {
                TypeParamBound::Lifetime(lifetime) => {
                    bounds.is_static |= lifetime.ident == "static";
                }
                TypeParamBound::Trait(bound) if !is_among(&last_segment(&bound.path), MARKERS) => {
                    bounds.traits.push(&bound.path);
                }
                _ => {}
            }
        }
        Some(bounds)
    }

    /// The first trait that is one of the space-separated `names`, or the `Ext` trait of one.
    pub fn find(&self, names: &str) -> Option<&'a Path> {
        let is_wanted =
            |bound: &&Path| is_among(last_segment(bound).trim_end_matches("Ext"), names);
        self.traits.iter().copied().find(is_wanted)
    }

    /// The `T` of the bound `name<T>`.
    pub fn parameter_of(&self, name: &str) -> Option<&'a Type> {
        path_arguments(self.find(name)?).next()
    }
}

/// The bounds on `name`, in the `where` clause too, if it is one of the type parameters.
fn bounds_of_parameter<'a>(
    name: &Ident,
    generics: &'a Generics,
) -> Option<Vec<&'a TypeParamBound>> {
    let declared = generics.type_params().find(|parameter| parameter.ident == *name)?;
    let mut bounds: Vec<_> = declared.bounds.iter().collect();
    for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        let WherePredicate::Type(predicate) = predicate else { continue };
        if type_path(&predicate.bounded_ty).is_some_and(|bounded| bounded.is_ident(name)) {
            bounds.extend(&predicate.bounds);
        }
    }
    Some(bounds)
}
