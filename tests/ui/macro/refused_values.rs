include!("../../support/option_values.rs");

macro_rules! functions {
    ($($options:tt;)*) => {$({
        #[retry_runtime::retry $options]
        fn run() -> Result<(), ()> {
            Err(())
        }
        let _ = run();
    })*};
}

fn main() {
    refused_values!(functions);
}
