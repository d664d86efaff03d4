use retry_runtime::{Breaker, Budget, retry};

const BREAKER: Breaker = Breaker::new();
const BUDGETS: [Budget; 1] = [Budget::new()];

struct Client;

impl Client {
    const BREAKER: Breaker = Breaker::new();

    #[retry(breaker = BREAKER)]
    async fn plain() -> std::io::Result<u8> {
        Ok(1)
    }

    #[retry(breaker = Self::BREAKER)]
    fn associated() -> std::io::Result<u8> {
        Ok(1)
    }

    #[retry(budget = Some(&BUDGETS[0]))]
    fn inside_an_expression() -> std::io::Result<u8> {
        Ok(1)
    }
}

fn main() {
    let _ = (Client::plain, Client::associated, Client::inside_an_expression);
}
