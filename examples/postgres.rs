//! Concurrent serializable transfers conflict, are retried whole, and lose no money.
//!
//! `DATABASE_URL=postgres://user@localhost/db cargo run --example postgres`
//!
//! It works in a schema of its own, which it drops afterwards.

use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context;
use retry_runtime::retry;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, IsolationLevel, NoTls};

static CONFLICTS: AtomicU32 = AtomicU32::new(0);

/// Exactly these two. With 40003 or 08007, the transaction may have committed.
fn is_conflict(error: &tokio_postgres::Error) -> bool {
    matches!(
        error.code(),
        Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED)
    )
}

#[retry(
    attempts = 50,
    base = "5ms",
    max = "500ms",
    on = is_conflict,
    notify = |_, _, _| _ = CONFLICTS.fetch_add(1, Ordering::Relaxed),
)]
async fn transfer(
    db: &mut Client,
    from: i32,
    to: i32,
    amount: i64,
) -> Result<(), tokio_postgres::Error> {
    let transaction =
        db.build_transaction().isolation_level(IsolationLevel::Serializable).start().await?;
    let mut changes = [(from, -amount), (to, amount)];
    // A deadlock would be retried too, but takes the server a second to notice.
    changes.sort_unstable();
    for (id, change) in changes {
        let row =
            transaction.query_one("SELECT balance FROM accounts WHERE id = $1", &[&id]).await?;
        let balance = row.get::<_, i64>(0) + change;
        transaction
            .execute("UPDATE accounts SET balance = $2 WHERE id = $1", &[&id, &balance])
            .await?;
    }
    transaction.commit().await
}

async fn connect(schema: &str) -> anyhow::Result<Client> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL server")?;
    let (db, connection) = tokio_postgres::connect(&url, NoTls).await?;
    tokio::spawn(connection);
    db.batch_execute(&format!("SET search_path = {schema}")).await?;
    Ok(db)
}

/// Eight clients each move 10 to account 0, twenty times. Returns the three balances.
async fn run_transfers() -> anyhow::Result<Vec<i64>> {
    let schema = format!("retry_example_{}", rand::random::<u32>());
    let db = connect(&schema).await?;
    db.batch_execute(&format!(
        "CREATE SCHEMA {schema};
         CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
         INSERT INTO accounts VALUES (0, 1000), (1, 1000), (2, 1000)"
    ))
    .await?;
    let client = async |number: i32| {
        let mut db = connect(&schema).await?;
        for _ in 0..20 {
            transfer(&mut db, 1 + number % 2, 0, 10).await?;
        }
        anyhow::Ok(())
    };
    let transfers = futures::future::try_join_all((0..8).map(client)).await;
    let rows = db.query("SELECT balance FROM accounts ORDER BY id", &[]).await?;
    db.batch_execute(&format!("DROP SCHEMA {schema} CASCADE")).await?;
    transfers.map(|_| rows.iter().map(|row| row.get(0)).collect())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let balances = run_transfers().await?;
    let total: i64 = balances.iter().sum();
    println!(
        "160 transfers, {CONFLICTS:?} conflicts retried; balances {balances:?}, total {total}"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server at DATABASE_URL"]
async fn every_transfer_lands_once_despite_conflicts() {
    assert_eq!(run_transfers().await.unwrap(), [2600, 200, 200]);
    assert!(CONFLICTS.load(Ordering::Relaxed) > 0);
}
