//! What the attribute adds to a future.

use retry_runtime::retry;

type Outcome = Result<usize, ()>;

#[test]
fn a_chain_of_retried_functions_grows_by_a_small_constant_per_layer() {
    async fn body() -> Outcome {
        let buffer = [0_u8; 4096];
        tokio::task::yield_now().await;
        Ok(buffer.len())
    }
    macro_rules! chain {
        ($inner:ident) => {};
        ($inner:ident $outer:ident $($rest:ident)*) => {
            #[retry]
            async fn $outer() -> Outcome {
                $inner().await
            }
            chain!($outer $($rest)*);
        };
    }
    chain!(body l1 l2 l3 l4 l5 l6 l7 l8 l9 l10);
    let growth = size_of_val(&l10()) - size_of_val(&body());
    assert!(growth <= 10 * 56, "{growth} bytes");
}
