//! rustls, and native-tls on OpenSSL and on macOS. On Windows it gives a plain `io::Error`.

use crate::cause::Cause;
use crate::transient::clue::{Reading, fault};
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] = &["Ssl"];

/// `SSL_ERROR_SYSCALL`.
const OPENSSL_SYSCALL: &str = "5";
/// `errSSLClosedGraceful`, `errSSLClosedAbort` and `errSSLClosedNoNotify`.
const MACOS_CLOSED: [&str; 3] = ["-9805", "-9806", "-9816"];

pub(super) fn by_shape(shape: &Shape, in_client: bool) -> Option<Reading<'_>> {
    let cause = match shape.name.as_str() {
        "Ssl" => openssl(shape)?,
        "Error" if MACOS_CLOSED.contains(&shape.field("code")?.name.as_str()) => Cause::Lost,
        _ if !in_client => return None,
        "DecryptError" => Cause::Lost,
        "AlertReceived" if matches!(shape.name_at(0), "BadRecordMac" | "InternalError") => {
            Cause::Lost
        }
        "AlertReceived" | "InvalidCertificate" => Cause::Tls,
        _ => return None,
    };
    Some(fault(cause))
}

/// A failed handshake. OpenSSL has two ways to report a hang-up.
fn openssl(error: &Shape) -> Option<Cause> {
    fn met_eof(shape: &Shape) -> bool {
        shape.label == "reason" && shape.unquoted() == "unexpected eof while reading"
            || shape.parts.iter().any(met_eof)
    }
    let hung_up = error.part(0)?.field("code")?.name_at(0) == OPENSSL_SYSCALL || met_eof(error);
    Some(if hung_up { Cause::Lost } else { Cause::Tls })
}
