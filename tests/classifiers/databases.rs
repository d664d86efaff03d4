//! `transient::sqlx`.

use std::time::Duration;

use retry_runtime::Decision::{self, Retry, Stop};
use retry_runtime::transient;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{CLOSED, listen};

/// Neither `transient::sqlx` nor its union with the others may be wrong about a database.
fn combined<Kind>(error: &(impl transient::AsError<Kind> + ?Sized)) -> Decision {
    let decision = transient::sqlx(error);
    assert_eq!(decision.or(transient::reqwest(error)).or(transient::tonic(error)), decision);
    decision
}

#[tokio::test]
async fn a_database_that_is_down_passes() {
    let url = format!("postgres://user@{CLOSED}/db");
    assert_however_wrapped!(combined, PgConnection::connect(&url).await.unwrap_err(), Retry);
    let pool =
        PgPoolOptions::new().acquire_timeout(Duration::from_millis(5)).connect_lazy(&url).unwrap();
    assert_however_wrapped!(combined, pool.acquire().await.unwrap_err(), Retry);
    assert_however_wrapped!(combined, sqlx::Error::RowNotFound, Stop);
    assert_however_wrapped!(transient::sqlx, retry_runtime::Interrupted::TimedOut, Stop);
}

/// The server is a stand-in that greets each client with one of MySQL's error packets.
#[tokio::test]
async fn mysql_is_judged_by_its_error_number() {
    for (number, expected) in
        [(1213_u16, Retry), (1205, Retry), (1040, Retry), (1062, Stop), (1045, Stop)]
    {
        let (listener, address) = listen().await;
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let packet =
                    [&[11, 0, 0, 0, 0xff][..], &number.to_le_bytes(), b"#HY000no"].concat();
                socket.write_all(&packet).await.unwrap();
            }
        });
        let url = format!("mysql://user@{address}/db");
        assert_however_wrapped!(
            combined,
            MySqlConnection::connect(&url).await.unwrap_err(),
            expected
        );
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
