//! "Run a transaction", and the recipe for tokio-postgres, on a real PostgreSQL.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use tokio_postgres::NoTls;

use crate::prelude::*;
use crate::proxy::{Direction, Proxy};
use crate::servers::{Postgres, postgres_url};

snippet!("transactions.md", "Run a transaction");

/// More than any test uses. Each call has accounts of its own, so a balance counts its writes.
const ACCOUNTS: i64 = 40_000;

/// A server with its accounts, and a session for looking at them that no cut or clock touches.
struct Bank {
    server: Postgres,
    runtime: tokio::runtime::Runtime,
    pool: PgPool,
    next_account: AtomicI64,
}

impl Bank {
    fn open(settings: &str) -> Self {
        let server = Postgres::start(settings);
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let pool = runtime.block_on(async { pool(server.address) });
        let bank = Self { server, runtime, pool, next_account: AtomicI64::new(1) };
        // With room in each page, an update leaves the index alone and conflicts with no other.
        bank.runtime.block_on(bank.execute(&format!(
            "CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint) WITH (fillfactor = 30);
             INSERT INTO accounts SELECT generate_series(1, {ACCOUNTS}), 0;
             CREATE TABLE payments (id bigint);
             ANALYZE"
        )));
        bank
    }

    fn two_accounts(&self) -> (i64, i64) {
        let first = self.next_account.fetch_add(2, SeqCst);
        assert!(first < ACCOUNTS);
        (first, first + 1)
    }

    async fn execute(&self, sql: &str) {
        sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&self.pool).await.unwrap();
    }

    async fn number(&self, sql: &str) -> i64 {
        let (sql, pool) = (sqlx::AssertSqlSafe(sql.to_owned()), self.pool.clone());
        let query = async move { sqlx::query_scalar(sql).fetch_one(&pool).await.unwrap() };
        self.runtime.spawn(query).await.unwrap()
    }

    async fn balance(&self, account: i64) -> i64 {
        self.number(&format!("SELECT balance FROM accounts WHERE id = {account}")).await
    }

    /// Waits for a session to be where `condition` says, and returns its process.
    async fn session_where(&self, condition: &str) -> i64 {
        let sql = format!(
            "SELECT coalesce(max(pid), 0)::bigint FROM pg_stat_activity
             WHERE backend_type = 'client backend' AND {condition}"
        );
        loop {
            if let process @ 1.. = self.number(&sql).await {
                return process;
            }
        }
    }

    /// Asserts that a transfer of 1 happened whole, and once; or not at all, if it failed.
    async fn assert_moved_once(&self, (from, to): (i64, i64), result: &anyhow::Result<()>) {
        let balances = (self.balance(from).await, self.balance(to).await);
        let is_right = balances == (-1, 1) || (balances == (0, 0) && result.is_err());
        assert!(is_right, "balances {balances:?} after {result:?}");
    }
}

fn pool(address: SocketAddr) -> PgPool {
    PgPool::connect_lazy(&postgres_url(address)).unwrap()
}

fn was_committing(proxy: &Proxy) -> bool {
    proxy.written(Direction::ToServer).windows(6).any(|bytes| bytes == b"COMMIT")
}

/// The form in one function, which leans on `transient::sqlx` alone.
#[retry(attempts = 10, base = "10ms", on = transient::sqlx)]
async fn pay(pool: &PgPool, id: i64) -> sqlx::Result<()> {
    let mut transaction = pool.begin().await?;
    sqlx::query("INSERT INTO payments VALUES ($1)").bind(id).execute(&mut *transaction).await?;
    transaction.commit().await
}

#[test]
#[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
fn a_transfer_recovers_from_all_cuts_but_those_during_commit() {
    let bank = Bank::open("fsync = off");
    let recovered = all_cuts(async |proxy| {
        let (pool, accounts) = (pool(proxy.to(bank.server.address).await), bank.two_accounts());
        let result = transfer(&pool, accounts.0, accounts.1, 1).await;
        assert!(result.is_ok() || was_committing(proxy), "{result:#?}");
        proxy.settle().await;
        bank.assert_moved_once(accounts, &result).await;
        result.is_ok()
    });
    let (cuts, recovered) = (recovered.len(), recovered.iter().filter(|is_ok| **is_ok).count());
    println!("transfer recovered from {recovered} of {cuts} cuts");
    assert!(recovered * 100 >= cuts * 95, "{recovered} of {cuts}");
}

#[test]
#[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
fn a_transfer_recovers_from_a_restart() {
    let bank = Bank::open("fsync = off");
    bank.runtime.block_on(async {
        // The second update of all stalls, with the first one made.
        bank.execute(
            "CREATE SEQUENCE updates;
             CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$
                 BEGIN IF nextval('updates') = 2 THEN PERFORM pg_sleep(600); END IF; RETURN NEW; END $$;
             CREATE TRIGGER stall BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION stall()",
        )
        .await;
        let (pool, (from, to)) = (pool(bank.server.address), bank.two_accounts());
        let call = tokio::spawn(async move { transfer(&pool, from, to, 1).await });
        bank.session_where("wait_event = 'PgSleep'").await;
        bank.server.restart();
        call.await.unwrap().unwrap();
        bank.assert_moved_once((from, to), &Ok(())).await;
    });
}

#[test]
#[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
fn transfers_that_conflict_all_land_once() {
    let bank = Bank::open("fsync = off");
    bank.runtime.block_on(async {
        let (pool, (from, to)) = (pool(bank.server.address), bank.two_accounts());
        futures::future::try_join_all((0..6).map(|_| transfer(&pool, from, to, 1))).await.unwrap();
        assert_eq!((bank.balance(from).await, bank.balance(to).await), (-6, 6));
    });
}

/// The server commits, and then notices its end as it logs how long that took. It says 57P01.
#[test]
#[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
fn a_slow_commit_whose_session_the_server_ends_is_not_repeated() {
    /// The session has to be ended in the last 40 ms of its COMMIT, which a busy machine can miss.
    const TRIES: i64 = 50;
    let bank =
        Bank::open("log_min_duration_statement = 50\ncommit_delay = 100000\ncommit_siblings = 0");
    let end_commit = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                      WHERE state = 'active' AND query = 'COMMIT'
                      AND clock_timestamp() - query_start > '60 ms'";
    let end_a_commit = async || {
        while bank.number(end_commit).await == 0 {}
        std::future::pending().await
    };
    let is_ended = |error: &sqlx::Error| {
        error.as_database_error().is_some_and(|error| error.code().unwrap() == "57P01")
    };
    bank.runtime.block_on(async {
        let pool = pool(bank.server.address);
        for id in 0..TRIES {
            let result = tokio::select! { result = pay(&pool, id) => result, never = end_a_commit() => never };
            let rows = bank.number(&format!("SELECT count(*) FROM payments WHERE id = {id}")).await;
            assert!(rows <= 1, "{rows} rows after {result:?}");

            let (from, to) = bank.two_accounts();
            let moved = tokio::select! { moved = transfer(&pool, from, to, 1) => moved, _ = end_a_commit() => unreachable!() };
            bank.assert_moved_once((from, to), &moved).await;

            let was_paid_and_ended = rows == 1 && result.is_err_and(|error| is_ended(&error));
            if was_paid_and_ended && moved.is_err() && bank.balance(to).await == 1 {
                return;
            }
        }
        panic!("no session was ended after its COMMIT had taken effect");
    });
}

#[test]
#[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
fn eight_workers_write_nothing_twice_across_three_restarts() {
    /// How many more accounts each restart waits for, so that it finds the workers busy.
    const WARM_UP: i64 = 48;
    // The delay keeps most of the workers in a COMMIT at any time.
    let bank =
        Bank::open("log_min_duration_statement = 0\ncommit_delay = 50000\ncommit_siblings = 0");
    let (pool, is_over) =
        (bank.runtime.block_on(async { pool(bank.server.address) }), AtomicBool::new(false));
    let worker = async || {
        let (mut payments, mut transfers) = (Vec::new(), Vec::new());
        while !is_over.load(SeqCst) {
            let (from, to) = bank.two_accounts();
            payments.push((from, pay(&pool, from).await));
            transfers.push(((from, to), transfer(&pool, from, to, 1).await));
        }
        (payments, transfers)
    };
    let let_them_work = || {
        let goal = bank.next_account.load(SeqCst) + WARM_UP;
        while bank.next_account.load(SeqCst) < goal {
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    let results = std::thread::scope(|scope| {
        let workers = scope
            .spawn(|| bank.runtime.block_on(futures::future::join_all((0..8).map(|_| worker()))));
        for _ in 0..3 {
            let_them_work();
            bank.server.restart();
        }
        let_them_work();
        is_over.store(true, SeqCst);
        workers.join().unwrap()
    });
    bank.runtime.block_on(async {
        assert_eq!(bank.number("SELECT count(*) - count(DISTINCT id) FROM payments").await, 0);
        for (payments, transfers) in results {
            for (id, result) in payments {
                let rows =
                    bank.number(&format!("SELECT count(*) FROM payments WHERE id = {id}")).await;
                assert!(rows == 1 || result.is_err());
            }
            // A restart can catch each worker in one COMMIT.
            assert!(transfers.iter().filter(|(_, result)| result.is_err()).count() <= 3);
            for (accounts, result) in transfers {
                bank.assert_moved_once(accounts, &result).await;
            }
        }
    });
}

mod with_tokio_postgres {
    use super::{Bank, NoTls, SocketAddr, postgres_url};
    use crate::prelude::*;
    snippet!("libraries.md", "tokio-postgres");

    async fn connect_and_add(address: SocketAddr, account: i64) -> Result<(), Error> {
        let (mut db, connection) = tokio_postgres::connect(&postgres_url(address), NoTls).await?;
        tokio::spawn(connection);
        add(&mut db, account, 1).await
    }

    #[test]
    #[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
    fn it_never_adds_twice() {
        let bank = Bank::open("fsync = off");
        each_cut(async |proxy| {
            let (account, _) = bank.two_accounts();
            let call = connect_and_add(proxy.to(bank.server.address).await, account);
            let result = tokio::time::timeout(Duration::from_secs(10), call).await;
            proxy.settle().await;
            let balance = bank.balance(account).await;
            let is_ok = matches!(result, Ok(Ok(())));
            assert!(balance == 1 || (balance == 0 && !is_ok), "{balance} after {result:?}");
        });
    }

    #[test]
    #[ignore = "needs PostgreSQL's programs in POSTGRES_BIN"]
    fn a_conflict_is_retried() {
        let bank = Bank::open("fsync = off");
        bank.runtime.block_on(async {
            let mut rival = bank.pool.begin().await.unwrap();
            let update = sqlx::query("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
            update.execute(&mut *rival).await.unwrap();
            let call = tokio::spawn(connect_and_add(bank.server.address, 1));
            bank.session_where("wait_event_type = 'Lock'").await;
            rival.commit().await.unwrap();
            call.await.unwrap().unwrap();
            assert_eq!(bank.balance(1).await, 2);
        });
    }
}
