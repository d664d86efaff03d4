// The one table of values that the attribute and config files must both read, or both refuse.

/// Calls `$then!` with rows of options, each with the `Policy` that they mean.
#[allow(unused_macros)]
macro_rules! accepted_values {
    ($then:ident) => {
        $then! {
            (attempts = 1) => Policy::new().attempts(1);
            (attempts = " 4 ") => Policy::new().attempts(4);
            (attempts = "Unlimited", max_elapsed = "1M") => Policy::new().unlimited_within(secs(60));
            (base = " 1.5S ") => Policy::new().base(ms(1500));
            (base = "1m30s", max = "2 Minutes") => Policy::new().base(secs(90)).max(secs(120));
            (base = "5s", max = "5s") => Policy::new().base(secs(5)).max(secs(5));
            (base = "500ms 500ms") => Policy::new().base(secs(1));
            (max = "50ms") => Policy::new().max(ms(50));
            (max = "18446744073709551615s") => Policy::new().max(secs(u64::MAX));
            (factor = 1) => Policy::new().factor(1.0);
            (factor = "1.5") => Policy::new().factor(1.5);
            (reset_after = "1M") => Policy::new().reset_after(secs(60));
            (jitter = " EQUAL") => Policy::new().jitter(Jitter::Equal);
            (nested = "Independent") => Policy::new().nested(Nested::Independent);
        }
    };
}

/// Calls `$then!` with rows of options. The error has to name the first.
macro_rules! refused_values {
    ($then:ident) => {
        $then! {
            (attempts = 0);
            (attempts = -1);
            (attempts = 2.5);
            (attempts = 4_294_967_296_u64);
            (attempts = "99999999999999999999999999999999999999999");
            (attempts = true);
            (attempts = "unlimited");
            (base = 200);
            (base = "200");
            (base = "soon");
            (base = "1m 30");
            (base = "6s", max = "5s");
            (base = "18446744073709551615s 1000ms");
            (base = "18446744073709551615.5s 500ms");
            (max = "99999999999999999999999s");
            (base = "0s");
            (max = "0s");
            (max_retry_after = "-1s");
            (max_elapsed = "0");
            (reset_after = "0s");
            (factor = 0.5);
            (factor = "NaN");
            (factor = "1e999");
            (jitter = "some");
            (nested = 1);
        }
    };
}
