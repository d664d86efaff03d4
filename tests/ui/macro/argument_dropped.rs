use retry_runtime::retry;

#[retry]
async fn fetch(sender: std::sync::mpsc::Sender<u8>) -> std::io::Result<u8> {
    sender.send(1).unwrap();
    drop(sender);
    Ok(1)
}

fn main() {
    let _ = fetch;
}
