use std::sync::Mutex;

use super::{Breaker, Budget};

/// A guard's `Debug` shows all its state, and a lock that is held as `<locked>`.
#[test]
fn while_all_is_healthy_neither_guard_locks_or_changes() {
    #[crate::retry(crate = crate, budget = budget, breaker = breaker)]
    fn call(budget: &Budget, breaker: &Breaker) -> std::io::Result<()> {
        Ok(())
    }
    fn hold<T>(lock: &Mutex<T>) -> impl Drop {
        lock.lock().unwrap()
    }
    let (budget, breaker) = (Budget::new(), Breaker::new());
    let _locks = (hold(&budget.refilled), hold(&breaker.state));
    // The first use draws the breaker's identity.
    call(&budget, &breaker).unwrap();
    let before = format!("{budget:?} {breaker:?}");
    for _ in 0..100 {
        call(&budget, &breaker).unwrap();
        assert_eq!(format!("{budget:?} {breaker:?}"), before);
    }
}
