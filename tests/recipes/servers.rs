//! Throwaway PostgreSQL and redis servers on loopback, one for each test.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A port below those that the system hands out, so that no other test gets it during a restart.
fn free_address() -> SocketAddr {
    loop {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, rand::random_range(16_000..32_000)));
        if TcpListener::bind(address).is_ok() {
            return address;
        }
    }
}

pub struct Postgres {
    pub address: SocketAddr,
    folder: PathBuf,
}

impl Postgres {
    /// Starts a server with `settings` added to its `postgresql.conf`.
    pub fn start(settings: &str) -> Self {
        let address = free_address();
        let folder = std::env::temp_dir().join(format!("retry-postgres-{}", rand::random::<u64>()));
        std::fs::create_dir(&folder).unwrap();
        if folder.metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), None).unwrap();
        }
        let server = Self { address, folder };
        server.run("initdb", &["--username=retry", "--auth=trust", "--no-sync", "--no-locale"]);
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = ''\n{settings}\n",
            address.port(),
        );
        std::fs::write(server.folder.join("data/postgresql.auto.conf"), settings).unwrap();
        server.run("pg_ctl", &["start", "--wait", "--log=log"]);
        server
    }

    pub fn restart(&self) {
        self.run("pg_ctl", &["restart", "--wait", "--log=log", "--mode=fast"]);
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str) -> Command {
        let programs = std::env::var("POSTGRES_BIN").expect("POSTGRES_BIN, the folder of initdb");
        let mut command = Command::new(Path::new(&programs).join(program));
        let owner = self.folder.metadata().unwrap().uid();
        command.uid(owner).current_dir(&self.folder).env("PGDATA", self.folder.join("data"));
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.command("pg_ctl").args(["stop", "--mode=immediate"]).output();
        _ = std::fs::remove_dir_all(&self.folder);
    }
}

pub fn postgres_url(address: SocketAddr) -> String {
    format!("postgres://retry@{address}/postgres?sslmode=disable")
}

pub struct Redis {
    pub address: SocketAddr,
    process: Child,
}

impl Redis {
    pub fn start(arguments: &[&str]) -> Self {
        let address = free_address();
        let mut process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""])
            .args(arguments)
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server on the PATH");
        while TcpStream::connect(address).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "redis-server did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        Self { address, process }
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
