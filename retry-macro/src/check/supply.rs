//! How each attempt comes by an argument.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Generics, Path, Type};

use super::moves::Usage;
use super::signature;
use crate::errors::fail;
use crate::input::{Argument, Bounds, Kind, type_arguments, type_name};
use crate::options::Options;
use crate::tokens::{any_token, is_among, last_segment};

pub struct Plan {
    pub argument: Argument,
    pub supply: Supply,
    /// Whether the body moves it, or a field of it.
    pub is_consumed: bool,
    /// Whether its type depends on a type parameter.
    pub is_generic: bool,
    /// The fields of it that the body names.
    pub fields: Vec<syn::Member>,
}

pub enum Supply {
    /// It uses the argument where that lies.
    InPlace,
    /// A copy of a reference or a primitive that is declared `mut`.
    Copied,
    /// A shorter borrow of a unique one.
    Reborrowed,
    /// The caller's value at first, and later a clone.
    Cloned,
    /// It stays where it lies, and a field of it, or all of a kept one, is cloned where it is moved.
    /// `moves` picks those among the places that start from its name, in the order of the source.
    ClonedAtMoves { moves: Vec<usize> },
    /// An `impl Into<target>`, or an `Option` of one, converted once and then cloned.
    Converted { target: Box<Type> },
    /// The `&target` of an `impl AsRef<target>`, which unlike a borrow of that is always `Send`.
    Referred { target: Box<Type> },
    /// The text of an `impl ToString`, which a borrow of it would not implement.
    Text,
    /// A shared borrow of a generic with no clone. `sole_trait` is what that has to implement.
    Lent { sole_trait: Option<Path> },
}

impl Plan {
    /// `is_shrunk` says that the argument is kept, and that the body shrinks a collection in it.
    pub fn new(
        argument: &Argument,
        usage: Usage,
        is_shrunk: bool,
        generics: &Generics,
        options: &Options,
    ) -> syn::Result<Self> {
        let (is_mut, is_kept) = (argument.mutability.is_some(), options.keeps(argument.label()));
        let is_sender = argument.ty.as_ref().is_some_and(signature::is_sender);
        let supply = match argument.kind {
            Kind::Pinned => Supply::Reborrowed,
            // What is left has to outlast a move, as in `items = send(items)?`.
            _ if is_kept && is_shrunk && !usage.moves.is_empty() => {
                Supply::ClonedAtMoves { moves: usage.moves }
            }
            // A clone sends on the same channel.
            kind if kind.is_by_value() && usage.is_moved && is_sender => Supply::Cloned,
            kind if is_kept && (is_mut || !kind.is_unique_borrow()) => Supply::InPlace,
            Kind::OptionalUnique => Supply::Reborrowed,
            Kind::Unique if is_mut || usage.is_moved => Supply::Reborrowed,
            Kind::Copied if is_mut => Supply::Copied,
            Kind::Copied | Kind::Unique => Supply::InPlace,
            Kind::RefMut => Supply::Cloned,
            _ if is_mut || usage.is_moved => Supply::of_value(argument, &usage, generics)?,
            _ if usage.moves_field => Supply::ClonedAtMoves { moves: usage.moves },
            _ => Supply::InPlace,
        };
        let is_consumed = !is_kept && (usage.is_moved || usage.moves_field);
        let is_converted = matches!(supply, Supply::Converted { .. });
        let is_generic = !is_converted && names_type_parameter(argument, generics);
        Ok(Self {
            argument: argument.clone(),
            supply,
            is_consumed,
            is_generic,
            fields: usage.fields,
        })
    }
}

fn names_type_parameter(argument: &Argument, generics: &Generics) -> bool {
    any_token(argument.ty.to_token_stream(), &|token| {
        let TokenTree::Ident(word) = token else { return false };
        // Those of an `impl` block are out of sight, but tend to be single letters.
        let is_letter = matches!(word.to_string().as_bytes(), [b'A'..=b'Z']);
        word == "impl"
            || is_letter
            || generics.type_params().any(|declared| declared.ident == *word)
    })
}

impl Supply {
    /// For a by-value argument that an attempt would use up or change.
    fn of_value(argument: &Argument, usage: &Usage, generics: &Generics) -> syn::Result<Self> {
        let Some(ty) = &argument.ty else { return Ok(Self::Cloned) };
        let optional = if type_name(ty) == "Option" { type_arguments(ty).next() } else { None };
        let Some(bounds) = Bounds::of(optional.unwrap_or(ty), generics) else {
            return Ok(Self::Cloned);
        };
        if bounds.find("Clone Copy").is_some() {
            return Ok(Self::Cloned);
        }
        let names: Vec<String> = bounds.traits.iter().map(|bound| last_segment(bound)).collect();

        if signature::is_used_up(&bounds) {
            // With one more trait, that may be a subtrait of `Clone`. The compiler will know.
            if names.iter().filter(|name| *name != "Debug").count() > 1 {
                return Ok(Self::Cloned);
            }
            return fail(&argument.name, used_up(argument, usage, &bounds));
        }
        // The converted value would answer for another trait differently.
        if let (Some(target), [_only]) = (bounds.parameter_of("Into"), &names[..]) {
            return Ok(Self::Converted { target: Box::new(target.clone()) });
        }
        let needs_ownership = argument.mutability.is_some()
            || usage.is_stored && optional.is_none()
            || bounds.is_static
            || names.iter().any(|name| name.contains("Into"));
        Ok(match &bounds.traits[..] {
            _ if needs_ownership => Self::Cloned,
            [sole_trait] if optional.is_none() => Self::lent_as(sole_trait, &bounds),
            _ => Self::Lent { sole_trait: None },
        })
    }

    /// For a generic argument with one bound, which the body passes on.
    fn lent_as(sole_trait: &Path, bounds: &Bounds<'_>) -> Self {
        if let Some(target) = bounds.parameter_of("AsRef") {
            let refers_to_itself =
                matches!(target, Type::Slice(_)) || is_among(&type_name(target), "str Path OsStr");
            if refers_to_itself {
                return Self::Referred { target: Box::new(target.clone()) };
            }
        }
        if last_segment(sole_trait) == "ToString" {
            return Self::Text;
        }
        let is_simple = sole_trait.segments.iter().all(|segment| segment.arguments.is_none());
        Self::Lent { sole_trait: is_simple.then(|| sole_trait.clone()) }
    }

    /// Whether the argument stays where it is, and attempts only borrow from it.
    pub fn borrows(&self) -> bool {
        matches!(
            self,
            Self::InPlace
                | Self::ClonedAtMoves { .. }
                | Self::Referred { .. }
                | Self::Text
                | Self::Lent { .. }
        )
    }
}

fn used_up(argument: &Argument, usage: &Usage, bounds: &Bounds<'_>) -> String {
    let name = argument.label();
    if !usage.is_moved {
        return format!(
            "what one attempt changes in `{name}` would reach the next; add `keep({name})` if this \
             is meant, or add `Clone` to its bounds to start afresh each time"
        );
    }
    let fix = if bounds.find("Future IntoFuture FnOnce AsyncFnOnce").is_some() {
        "take an `impl Fn` or an `impl AsyncFn`, which each attempt can call".into()
    } else if bounds.find("IntoIterator").is_some() {
        "add `Clone` to its bounds, or take a slice".into()
    } else {
        format!(
            "to start afresh each time, add `Clone` to its bounds; to go on from where the last \
             attempt stopped, declare it `mut`, use `&mut {name}` and add `keep({name})`"
        )
    };
    format!("the first attempt would use `{name}` up; {fix}")
}
