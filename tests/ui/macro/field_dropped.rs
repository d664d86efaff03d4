use retry_runtime::retry;

struct Job {
    done: std::sync::mpsc::Sender<()>,
}

#[retry]
fn fetch(job: Job) -> std::io::Result<u8> {
    drop(job.done);
    Ok(1)
}

fn main() {
    let _ = fetch;
}
