//! The variables that an attempt takes from outside, and what their syntax says about them.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{
    Attribute, Expr, FieldPat, FnArg, Pat, PatIdent, Receiver, ReceiverKind, Signature, Stmt,
    Token, Type,
};

use super::foreign;
use super::types::{bare_type, type_arguments, type_name};
use crate::tokens::{SELF_ALIAS, bare, is_among, label};

/// A parameter, or a local that is declared ahead of a closing async block.
#[derive(Clone)]
pub struct Argument {
    pub name: Ident,
    /// `name` as text, since comparing identifiers is slow.
    pub text: String,
    pub mutability: Option<Token![mut]>,
    pub kind: Kind,
    /// Its declared type, if it has one to itself.
    pub ty: Option<Type>,
    /// Its `#[cfg]` and `#[allow]`, which go on every statement about it.
    pub attrs: Vec<Attribute>,
    pub is_local: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `&T` or a primitive.
    Copied,
    /// `&mut T`.
    Unique,
    /// `Pin<&mut T>`.
    Pinned,
    /// `Option<&mut T>`.
    OptionalUnique,
    /// Any other `Option` or `Result`, whose methods are known.
    Wrapper,
    /// A value bound with `ref mut`.
    RefMut,
    /// Anything else.
    Owned,
}

impl Kind {
    pub fn is_by_value(self) -> bool {
        matches!(self, Self::Owned | Self::Wrapper)
    }

    pub fn is_unique_borrow(self) -> bool {
        matches!(self, Self::Unique | Self::Pinned | Self::OptionalUnique)
    }

    fn of_type(ty: &Type) -> Self {
        const PRIMITIVES: &str =
            "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";
        let wraps_unique = type_arguments(ty).next().map(Self::of_type) == Some(Self::Unique);
        match (bare_type(ty), type_name(ty).as_str()) {
            (Type::Reference(reference), _) => Self::of_reference(reference.mutability.is_some()),
            (_, "Pin") if wraps_unique => Self::Pinned,
            (_, "Option") if wraps_unique => Self::OptionalUnique,
            (_, "Option" | "Result") => Self::Wrapper,
            (_, name) if is_among(name, PRIMITIVES) => Self::Copied,
            _ => Self::Owned,
        }
    }

    fn of_reference(is_mut: bool) -> Self {
        if is_mut { Self::Unique } else { Self::Copied }
    }
}

impl Argument {
    /// The name that the user knows it by.
    pub fn label(&self) -> &str {
        label(&self.text)
    }

    /// Whether its binding lets the body change it.
    pub fn is_changeable(&self) -> bool {
        self.mutability.is_some() || self.kind == Kind::RefMut
    }

    /// The `dyn Trait` of an `Option<&mut dyn Trait>`.
    pub fn trait_object(&self) -> Option<&Type> {
        let Type::Reference(reference) = bare_type(type_arguments(self.ty.as_ref()?).next()?)
        else {
            return None;
        };
        matches!(bare_type(&reference.elem), Type::TraitObject(_)).then_some(&reference.elem)
    }

    fn new(name: Ident, mutability: Option<Token![mut]>, kind: Kind, attrs: &[Attribute]) -> Self {
        let applies =
            |attr: &&Attribute| attr.path().is_ident("cfg") || attr.path().is_ident("allow");
        Self {
            text: name.unraw().to_string(),
            name,
            mutability,
            kind,
            ty: None,
            attrs: attrs.iter().filter(applies).cloned().collect(),
            is_local: false,
        }
    }

    fn receiver(receiver: &Receiver) -> Self {
        let kind = match &receiver.kind {
            ReceiverKind::Reference(_, _, mutability) => Kind::of_reference(mutability.is_some()),
            ReceiverKind::Typed(_, ty) => Kind::of_type(ty),
            _ => Kind::Owned,
        };
        Self::new(receiver.self_token.into(), receiver.mutability, kind, &receiver.attrs)
    }
}

pub fn of_signature(signature: &Signature) -> Vec<Argument> {
    let mut arguments = Vec::new();
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(receiver) => arguments.push(Argument::receiver(receiver)),
            FnArg::Typed(typed) => add_typed(&mut arguments, &typed.pat, &typed.ty, &typed.attrs),
        }
    }
    arguments
}

/// Adds the variables that `statements` declare, in place of those that they shadow.
pub fn add_locals(arguments: &mut Vec<Argument>, statements: &[Stmt]) {
    for statement in statements {
        let Stmt::Local(local) = statement else { continue };
        let mut added = Vec::new();
        let init = local.init.as_ref().map(|init| bare(&init.expr));
        let source = init.and_then(|init| rebound(init, arguments));
        let kind = match init {
            Some(Expr::Reference(init)) => Kind::of_reference(init.mutability.is_some()),
            _ => source.map_or(Kind::Owned, |source| source.kind),
        };
        match (&local.pat, source.and_then(|source| source.ty.as_ref())) {
            (Pat::Type(typed), _) => add_typed(&mut added, &typed.pat, &typed.ty, &local.attrs),
            (pat, Some(ty)) => add_typed(&mut added, pat, ty, &local.attrs),
            (pat, None) => add_pattern(&mut added, pat, kind, &local.attrs),
        }
        for mut new in added {
            arguments.retain(|old| old.label() != new.label());
            // The alias of `&mut self` is `mut` whether or not that was.
            if new.text == SELF_ALIAS && new.kind == Kind::Unique {
                new.mutability = None;
            }
            new.is_local = true;
            arguments.push(new);
        }
    }
}

/// The argument that `init` merely passes on.
fn rebound<'a>(init: &Expr, arguments: &'a [Argument]) -> Option<&'a Argument> {
    match init {
        Expr::Path(path) => arguments.iter().find(|argument| path.path.is_ident(&argument.name)),
        Expr::Block(inner) => match inner.block.stmts.last()? {
            Stmt::Expr(last, None) => {
                let argument = rebound(last, arguments)?;
                foreign::is_pattern_argument(&argument.text).then_some(argument)
            }
            _ => None,
        },
        _ => None,
    }
}

fn add_typed(arguments: &mut Vec<Argument>, pat: &Pat, ty: &Type, attrs: &[Attribute]) {
    match (pat, bare_type(ty)) {
        (Pat::Tuple(pats), Type::Tuple(types)) if pats.elems.len() == types.elems.len() => {
            for (pat, ty) in pats.elems.iter().zip(&types.elems) {
                add_typed(arguments, pat, ty, attrs);
            }
        }
        (Pat::Reference(inner), Type::Reference(target)) => {
            add_typed(arguments, &inner.pat, &target.elem, attrs);
        }
        _ => {
            add_pattern(arguments, pat, Kind::of_type(ty), attrs);
            if let (Pat::Ident(binding), Some(added)) = (pat, arguments.last_mut()) {
                if added.name == binding.ident && binding.by_ref.is_none() {
                    added.ty = Some(ty.clone());
                }
            }
        }
    }
}

/// Adds the bindings of a pattern that matches a value of the kind `whole`.
fn add_pattern(arguments: &mut Vec<Argument>, pat: &Pat, whole: Kind, attrs: &[Attribute]) {
    let is_reference = matches!(whole, Kind::Copied | Kind::Unique);
    let kind = if is_reference || matches!(pat, Pat::Ident(_)) { whole } else { Kind::Owned };
    for binding in bindings(pat) {
        let (kind, mutability) = match (binding.by_ref, binding.mutability) {
            (None, mutability) => (kind, mutability),
            (Some(_), None) => (Kind::Copied, None),
            (Some(_), Some(_)) => (Kind::RefMut, None),
        };
        arguments.push(Argument::new(
            binding.ident,
            mutability,
            kind,
            &[attrs, &binding.attrs].concat(),
        ));
    }
}

/// The variables that a pattern declares. A capitalised name is taken for a variant or constant.
pub fn bindings(pat: &Pat) -> Vec<PatIdent> {
    struct Bindings(Vec<PatIdent>);
    impl Visit<'_> for Bindings {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            let is_constant = binding.mutability.is_none()
                && binding.ident.to_string().starts_with(char::is_uppercase);
            if !is_constant {
                self.0.push(binding.clone());
            }
            visit::visit_pat_ident(self, binding);
        }

        /// The `#[cfg]` of a field holds for the variables in it.
        fn visit_field_pat(&mut self, field: &FieldPat) {
            let first = self.0.len();
            self.visit_pat(&field.pat);
            for binding in &mut self.0[first..] {
                binding.attrs.extend_from_slice(&field.attrs);
            }
        }

        /// The variables in a guard are not the pattern's.
        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut found = Bindings(Vec::new());
    found.visit_pat(pat);
    found.0
}
