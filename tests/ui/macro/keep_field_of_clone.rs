use retry_runtime::retry;

#[retry(keep(state.0))]
fn fetch(mut state: (u8, u8)) -> std::io::Result<u8> {
    state.0 += 1;
    Ok(state.0)
}

fn main() {
    let _ = fetch;
}
