//! Runs a test in a process of its own, where it can have an environment or a global subscriber.

use std::process::Command;

const MARK: &str = "RECIPES_OWN_PROCESS";

/// Starts the running test again with `variables` set, and calls `test` there. A test may do this
/// several times, with different variables.
///
/// Returns what that process printed, or `None` inside it.
pub fn in_own_process(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    const PASSED: &str = "passed in its own process";
    let mark = format!("{variables:?}");
    if let Ok(asked) = std::env::var(MARK) {
        if asked == mark {
            test();
            println!("{PASSED}");
        }
        return None;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(MARK, &mark)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(stdout.contains(PASSED), "with {mark}:\n{stdout}{stderr}");
    Some(stdout.into())
}
