//! `transient::sqlx`.

use std::net::SocketAddr;
use std::time::Duration;

use retry_runtime::Decision::{self, Retry, Stop};
use retry_runtime::{Interrupted, transient};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{CLOSED, Pretty, listen};

/// Neither `transient::sqlx` nor its union with the others may be wrong about a database.
fn combined<Kind>(error: &(impl transient::AsError<Kind> + ?Sized)) -> Decision {
    let decision = transient::sqlx(error);
    assert_eq!(decision.or(transient::reqwest(error)).or(transient::tonic(error)), decision);
    decision
}

/// For the part of a transaction that comes before its COMMIT.
fn before_commit<Kind>(error: &(impl transient::AsError<Kind> + ?Sized)) -> Decision {
    transient::sqlx(error).or(transient::io(error))
}

/// What is retried anywhere, what only before the COMMIT, and what never.
const REFUSED: [Decision; 2] = [Retry, Retry];
const LOST: [Decision; 2] = [Stop, Retry];
const FAILED: [Decision; 2] = [Stop, Stop];

async fn check(failure: impl AsyncFn() -> sqlx::Error, expected: [Decision; 2]) {
    assert_however_wrapped!(combined, failure().await, expected[0]);
    assert_however_wrapped!(before_commit, failure().await, expected[1]);
    assert_eq!(transient::unsent(&failure().await), Stop);
}

/// A stand-in for a server, which sends each client `packet` and nothing else.
async fn greet(packet: Vec<u8>) -> SocketAddr {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            _ = socket.write_all(&packet).await;
            _ = socket.shutdown().await;
            _ = socket.read_to_end(&mut Vec::new()).await;
        }
    });
    address
}

#[tokio::test]
async fn a_database_that_is_down_passes() {
    let url = format!("postgres://user@{CLOSED}/db");
    check(async || PgConnection::connect(&url).await.unwrap_err(), LOST).await;
    let pool =
        PgPoolOptions::new().acquire_timeout(Duration::from_millis(5)).connect_lazy(&url).unwrap();
    check(async || pool.acquire().await.unwrap_err(), REFUSED).await;
    check(async || sqlx::Error::RowNotFound, FAILED).await;
    assert_however_wrapped!(transient::sqlx, Interrupted::TimedOut, Stop);
    assert_however_wrapped!(combined, sqlx::Error::Io(Interrupted::CircuitOpen.into()), Retry);
}

#[cfg(unix)]
#[tokio::test]
async fn a_unix_socket_that_is_not_there_yet_passes_before_the_commit() {
    let options = PgConnectOptions::new().socket("no such folder");
    check(async || PgConnection::connect_with(&options).await.unwrap_err(), LOST).await;
}

#[test]
fn a_lost_connection_is_known_for_sqlxs_behind_a_debug_that_prints_display() {
    let lost = Pretty::Transparent(sqlx::Error::Io(std::io::ErrorKind::ConnectionReset.into()));
    assert_eq!([combined(&lost), before_commit(&lost)], LOST);
}

#[tokio::test]
async fn a_hang_up_in_the_negotiation_of_tls_passes_before_the_commit() {
    let url = format!("postgres://user@{}/db", greet(Vec::new()).await);
    check(async || PgConnection::connect(&url).await.unwrap_err(), LOST).await;
    // As sqlx 0.8 reports it.
    let old = || sqlx::Error::Protocol("unexpected response from SSLRequest: 0x00".into());
    assert_however_wrapped!(before_commit, old(), Retry);
    assert_however_wrapped!(transient::sqlx, old(), Stop);
}

#[tokio::test]
async fn postgres_is_judged_by_its_sqlstate() {
    let cases = [
        ("40001 40P01 55P03 25006 53300 57P03 08001 08004 57P05 25P03", REFUSED),
        ("57P01 57P02 08006", LOST),
        ("40003 08007 08P01 57014 23505", FAILED),
    ];
    for (sqlstates, expected) in cases {
        for sqlstate in sqlstates.split(' ') {
            let fields = format!("SFATAL\0C{sqlstate}\0Mcode: \"40001\",\n\0\0");
            let length = u32::try_from(fields.len() + 4).unwrap().to_be_bytes();
            let address = greet([b"E", &length[..], fields.as_bytes()].concat()).await;
            let url = format!("postgres://user@{address}/db?sslmode=disable");
            check(async || PgConnection::connect(&url).await.unwrap_err(), expected).await;
        }
    }
}

#[tokio::test]
async fn mysql_is_judged_by_its_error_number() {
    let cases: [(&[u16], _, _); 5] = [
        (&[1020, 3101, 1213, 1205, 3572, 1836, 1040, 1203], "no", REFUSED),
        (&[1290], "running with the --super-read-only option", REFUSED),
        (&[1290], "running with the --secure-file-priv option", FAILED),
        (&[1053, 1927, 4031], "no", LOST),
        (&[1062, 1045, 1180, 3100], "number: 1213,\n", FAILED),
    ];
    for (numbers, message, expected) in cases {
        for number in numbers {
            let error =
                [&[0xff][..], &number.to_le_bytes(), b"#HY000", message.as_bytes()].concat();
            let header = u32::try_from(error.len()).unwrap().to_le_bytes();
            let url = format!("mysql://user@{}/db", greet([&header[..], &error].concat()).await);
            check(async || MySqlConnection::connect(&url).await.unwrap_err(), expected).await;
        }
    }
}

#[cfg(feature = "native")]
#[tokio::test]
async fn a_busy_sqlite_passes() {
    let path = format!("{}/busy-{}.db", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let options = sqlx::sqlite::SqliteConnectOptions::new()
        .filename(&path)
        .create_if_missing(true)
        .busy_timeout(Duration::ZERO);
    let connect = async || sqlx::SqliteConnection::connect_with(&options).await.unwrap();
    let (mut writer, mut other) = (connect().await, connect().await);
    writer.execute("BEGIN IMMEDIATE").await.unwrap();
    assert_however_wrapped!(combined, other.execute("BEGIN IMMEDIATE").await.unwrap_err(), Retry);
    assert_however_wrapped!(combined, other.execute("SELECT nothing").await.unwrap_err(), Stop);
    std::fs::remove_file(path).unwrap();
}

fn postgres() -> PgConnectOptions {
    std::env::var("DATABASE_URL").unwrap().parse().unwrap()
}

async fn failure(options: &PgConnectOptions, sql: &str) -> sqlx::Error {
    let mut connection = PgConnection::connect_with(options).await.unwrap();
    connection.execute(AssertSqlSafe(sql.to_owned())).await.unwrap_err()
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server at DATABASE_URL"]
async fn postgres_passes_only_where_nothing_was_committed() {
    let cases = [
        ("40001", Retry),
        ("40P01", Retry),
        ("53300", Retry),
        ("57P03", Retry),
        ("40003", Stop),
        ("08007", Stop),
        ("23505", Stop),
    ];
    for (sqlstate, expected) in cases {
        let sql = format!("DO $$ BEGIN RAISE SQLSTATE '{sqlstate}'; END $$");
        assert_however_wrapped!(combined, failure(&postgres(), &sql).await, expected);
    }
    let write = "BEGIN READ ONLY; CREATE TABLE never (id int)";
    check(async || failure(&postgres(), write).await, REFUSED).await;
    let terminate = "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60)";
    assert_however_wrapped!(combined, failure(&postgres(), terminate).await, Stop);
    assert_however_wrapped!(transient::io, failure(&postgres(), terminate).await, Retry);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server at DATABASE_URL"]
async fn a_postgres_connection_that_is_lost_during_commit_is_not_retried() {
    let (listener, address) = listen().await;
    // Passes everything on, and hangs up once it has passed on a COMMIT.
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server =
                TcpStream::connect((postgres().get_host(), postgres().get_port())).await.unwrap();
            let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
                (client.into_split(), server.into_split());
            let requests = async {
                let mut bytes = [0; 4096];
                while let Ok(length @ 1..) = from_client.read(&mut bytes).await {
                    to_server.write_all(&bytes[..length]).await.unwrap();
                    if bytes[..length].windows(6).any(|it| it == b"COMMIT") {
                        break;
                    }
                }
            };
            tokio::select! { biased; () = requests => {}, _ = tokio::io::copy(&mut from_server, &mut to_client) => {} }
        }
    });
    let options = postgres().port(address.port());
    assert_however_wrapped!(combined, failure(&options, "BEGIN; SELECT 1; COMMIT").await, Stop);
}
