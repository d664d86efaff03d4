//! An application with a `log` logger and no `tracing` subscriber sees retries too.

use std::sync::Mutex;

use retry_runtime::{retry, testing};

struct Lines(Mutex<Vec<String>>);

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[retry(attempts = 2, jitter = "none")]
fn run() -> Result<(), ()> {
    Err(())
}

#[test]
fn events_reach_the_logger() {
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    log::set_logger(&LINES).unwrap();
    for level in [log::LevelFilter::Info, log::LevelFilter::Warn] {
        log::set_max_level(level);
        testing::record_blocking(run);
    }
    let expected = [
        r#"retrying function="log_bridge::run" attempt=1 wait=200ms elapsed=0ns"#,
        r#"giving up function="log_bridge::run" attempt=2 elapsed=200ms reason="exhausted""#,
        r#"giving up function="log_bridge::run" attempt=2 reason="exhausted""#,
    ];
    assert_eq!(*LINES.0.lock().unwrap(), expected);
}
