//! What the syntax of a type says about it.

use syn::{GenericArgument, Generics, Path, PathArguments, Type, TypeParamBound, WherePredicate};

use crate::tokens::{is_among, last_segment};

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
    /// Without `Send` and its like.
    pub traits: Vec<&'a Path>,
    pub is_static: bool,
}

impl<'a> Bounds<'a> {
    pub fn of(ty: &'a Type, generics: &'a Generics) -> Option<Self> {
        let all: Vec<_> = match bare_type(ty) {
            Type::ImplTrait(opaque) => opaque.bounds.iter().collect(),
            Type::TraitObject(object) => object.bounds.iter().collect(),
            _ => {
                let name = type_path(ty)?.get_ident()?;
                let declared = generics.type_params().find(|parameter| parameter.ident == *name)?;
                let predicates = generics.where_clause.iter().flat_map(|it| &it.predicates);
                let added = predicates.filter_map(|predicate| match predicate {
                    WherePredicate::Type(it) if type_path(&it.bounded_ty)?.is_ident(name) => {
                        Some(&it.bounds)
                    }
                    _ => None,
                });
                declared.bounds.iter().chain(added.flatten()).collect()
            }
        };
        let mut bounds = Self { traits: Vec::new(), is_static: false };
        for bound in all {
            match bound {
                TypeParamBound::Lifetime(lifetime) => {
                    bounds.is_static |= lifetime.ident == "static";
                }
                TypeParamBound::Trait(bound) => bounds.traits.push(&bound.path),
                _ => {}
            }
        }
        bounds
            .traits
            .retain(|it| !["Send", "Sync", "Sized", "Unpin"].contains(&&*last_segment(it)));
        Some(bounds)
    }

    /// The first trait that is one of the space-separated `names`, or the `Ext` trait of one.
    pub fn find(&self, names: &str) -> Option<&'a Path> {
        self.traits
            .iter()
            .copied()
            .find(|it| is_among(last_segment(it).trim_end_matches("Ext"), names))
    }

    /// The `T` of the bound `name<T>`.
    pub fn parameter_of(&self, name: &str) -> Option<&'a Type> {
        path_arguments(self.find(name)?).next()
    }
}
