use retry_runtime::{retry, transient};

macro_rules! method {
    ($name:ident) => {
        #[retry]
        fn $name() -> std::io::Result<()> { Ok(()) }
    };
}

struct Client;

#[retry(on = transient::unsent)]
impl Client {
    method!(post);

    #[retry]
    fn put() -> std::io::Result<()> { Ok(()) }
}

fn main() {
    let _ = (Client::post, Client::put);
}
