use retry_runtime::retry;

trait Store {
    #[retry]
    fn fetch(&self) -> Result<u8, ()>;
}

fn main() {
    let _ = |store: &dyn Store| store.fetch();
}
