//! Arguments whose type alone shows that a second attempt would not start where the first did.

use syn::{Generics, Type, TypeArray, TypeSlice};

use crate::input::{Argument, Bounds, bare_type, type_arguments, type_name};
use crate::options::Options;
use crate::tokens::is_among;

const READERS: &str = "Read BufRead AsyncRead AsyncBufRead Iterator DoubleEndedIterator \
                       ExactSizeIterator Stream TryStream Buf Body";
const WRITERS: &str = "Write AsyncWrite Sink BufMut Extend";
/// Traits whose values one use consumes, besides the two kinds above.
const USED_ONCE: &str = "IntoIterator Future IntoFuture FnOnce FnMut AsyncFnOnce AsyncFnMut";

const COLLECTIONS: &str = "Vec VecDeque LinkedList BinaryHeap HashMap HashSet BTreeMap BTreeSet \
                           IndexMap IndexSet SmallVec ArrayVec String Bytes BytesMut IntoIter";
/// The other types that are filled, emptied or advanced.
const BUFFERS: &str = "OsString PathBuf ReadBuf Cursor File Stdin StdinLock Stdout StdoutLock \
                       Stderr ChildStdin ChildStdout ReadHalf WriteHalf OwnedReadHalf \
                       OwnedWriteHalf Lines Chars Iter Drain Peekable BoxStream LocalBoxStream";
/// Types that are whatever they wrap.
const WRAPPERS: &str = "Option Box Pin Arc Rc Mutex RefCell BufReader BufWriter LineWriter Take";

/// Whether a value with these bounds is an iterator, a reader or the like.
pub fn is_used_up(bounds: &Bounds<'_>) -> bool {
    [READERS, WRITERS, USED_ONCE].iter().any(|names| bounds.find(names).is_some())
}

pub fn is_collection(ty: &Type) -> bool {
    is_collection_name(&type_name(ty))
}

pub fn is_collection_name(name: &str) -> bool {
    is_among(name, COLLECTIONS)
}

/// The type inside all references and wrappers, and whether one of them is a unique borrow.
fn innermost(ty: &Type) -> (&Type, bool) {
    match (bare_type(ty), type_arguments(ty).next()) {
        (Type::Reference(reference), _) => {
            let (inner, is_unique) = innermost(&reference.elem);
            (inner, is_unique || reference.mutability.is_some())
        }
        (_, Some(wrapped)) if is_among(&type_name(ty), WRAPPERS) => innermost(wrapped),
        (ty, _) => (ty, false),
    }
}

/// Whether it is a channel's receiving end. That of a `watch` channel holds no queue.
pub fn is_receiver(ty: &Type) -> bool {
    let (inner, _) = innermost(ty);
    is_among(&type_name(inner), "Receiver UnboundedReceiver ReceiverStream")
        && type_arguments(inner).next().is_some()
        && !is_from_module(inner, "watch")
}

/// Whether it is a channel's sending end, or a collection of them. A `watch` channel holds only
/// its latest value and a `oneshot` only one, so neither can repeat a message.
pub fn is_sender(ty: &Type) -> bool {
    let (inner, _) = innermost(ty);
    let name = type_name(inner);
    match (inner, type_arguments(inner).last()) {
        (Type::Slice(TypeSlice { elem, .. }) | Type::Array(TypeArray { elem, .. }), _) => {
            is_sender(elem)
        }
        (_, Some(item)) if is_collection(inner) => is_sender(item),
        (_, Some(_)) if is_among(&name, "Sender SyncSender UnboundedSender PollSender") => {
            !is_from_module(inner, "watch") && !is_from_module(inner, "oneshot")
        }
        _ => false,
    }
}

/// Whether the type is written as `module::Name`.
fn is_from_module(ty: &Type, module: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.iter().any(|segment| segment.ident == module))
}

/// Whether an attempt can fill, empty or advance it.
fn carries_over(ty: &Type, is_mut: bool, generics: &Generics) -> bool {
    let (inner, is_unique) = innermost(ty);
    let borrowed = match bare_type(ty) {
        Type::Reference(reference) => Some(bare_type(&reference.elem)),
        _ => None,
    };
    match (Bounds::of(inner, generics), borrowed) {
        // One that goes both ways is a connection.
        (Some(bounds), _) => {
            is_unique && bounds.find(READERS).is_some() != bounds.find(WRITERS).is_some()
        }
        // `&mut &[u8]` is a reader.
        (None, Some(Type::Reference(_))) if matches!(inner, Type::Slice(_)) => is_unique,
        // A shared `&File` reads and writes too.
        (None, Some(file)) if is_mut && type_name(file) == "File" => true,
        (None, _) => is_unique && (is_collection(inner) || is_among(&type_name(inner), BUFFERS)),
    }
}

/// Why the argument has to be named in `keep`, if it does and is not. `is_only_watched` says that
/// the body does no more than ask for a channel's state.
pub fn refusal(
    argument: &Argument,
    is_only_watched: bool,
    generics: &Generics,
    options: &Options,
) -> Option<String> {
    let (name, ty) = (argument.label(), argument.ty.as_ref()?);
    if options.keeps(name) {
        return None;
    }
    let fix = if is_receiver(ty) {
        "receive in the caller, and retry a function that handles one message"
    } else if carries_over(ty, argument.mutability.is_some(), generics) {
        "take a slice or a value that can be cloned, or return what the attempt has built"
    } else if is_sender(ty) && !is_only_watched {
        return Some(format!(
            "what an attempt sends on `{name}` stays sent, so a retry could send it twice; add \
             `keep({name})` if this is meant, or else return the messages and send them in the caller"
        ));
    } else {
        return None;
    };
    Some(format!(
        "`{name}` is not rewound: the next attempt goes on from where the last one stopped, and \
         could lose or repeat data; add `keep({name})` if this is meant, or else {fix}"
    ))
}
