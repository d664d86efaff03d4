use retry_runtime::retry;

#[retry]
async fn fetch() {
    println!("done");
}

fn main() {
    let _ = fetch;
}
