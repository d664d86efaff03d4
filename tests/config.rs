//! `Policy` in config files.

use std::time::Duration;

use retry_runtime::{Jitter, Nested, Policy};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

const EVERY_FIELD: Policy = Policy::new()
    .attempts(7)
    .base(Duration::from_millis(1500))
    .factor(1.5)
    .max(secs(90))
    .jitter(Jitter::Decorrelated)
    .max_retry_after(secs(300))
    .max_elapsed(secs(7200))
    .nested(Nested::Independent);

fn read(text: &str) -> Policy {
    toml::from_str(text).unwrap()
}

/// Users have files like these. Add to them, but never edit them.
#[test]
fn stored_files_open_whole() {
    assert_eq!(read(include_str!("stored/policy.toml")), EVERY_FIELD);
    assert_eq!(
        serde_json::from_str::<Policy>(include_str!("stored/policy.json")).unwrap(),
        EVERY_FIELD
    );
    assert_eq!(read(include_str!("stored/reset_after.toml")), Policy::new().reset_after(secs(60)));
    assert_eq!(toml::to_string(&EVERY_FIELD).unwrap(), include_str!("stored/policy.toml"));
}

#[test]
fn files_that_spell_out_the_defaults_open_whole() {
    let policy = Policy::new().factor(2.0).jitter(Jitter::Full).nested(Nested::Shared);
    let default = policy.base(Duration::from_millis(200));
    assert_eq!(read(include_str!("stored/default.toml")), default);
    assert_eq!(
        serde_json::from_str::<Policy>(include_str!("stored/default.json")).unwrap(),
        default
    );
    assert_eq!(read(include_str!("stored/short_max.toml")), policy.max(Duration::from_millis(50)));
    assert_eq!(read(include_str!("stored/longest.toml")), default.unlimited_within(Duration::MAX));
}

#[test]
fn a_written_policy_holds_only_what_was_set() {
    assert_eq!(toml::to_string(&Policy::default()).unwrap(), "");
    assert_eq!(toml::to_string(&Policy::new().factor(2.0)).unwrap(), "factor = 2.0\n");
}

#[test]
fn the_default_policy_can_be_a_base_layer() {
    #[derive(Default, serde::Deserialize, serde::Serialize)]
    struct Settings {
        #[serde(default)]
        retry: Policy,
    }
    let expected = Policy::new().max(Duration::from_millis(100));

    let defaults = figment::providers::Serialized::defaults(Settings::default());
    let layers = figment::Figment::from(defaults);
    assert_eq!(layers.extract::<Settings>().unwrap().retry, Policy::new());
    assert_eq!(layers.merge(("retry.max", "100ms")).extract::<Settings>().unwrap().retry, expected);

    let variables = [("RETRY__MAX", "100ms"), ("RETRY__MAX_ELAPSED", "")];
    let variables = variables.map(|(name, value)| (name.into(), value.into()));
    let layers = config::Config::builder()
        .add_source(config::Config::try_from(&Settings::default()).unwrap())
        .add_source(config::Environment::default().separator("__").source(Some(variables.into())));
    assert_eq!(layers.build().unwrap().try_deserialize::<Settings>().unwrap().retry, expected);
}

#[test]
fn missing_null_and_empty_fields_are_unset() {
    assert_eq!(read("attempts = ''\nMAX_ELAPSED = ' '\njitter = ''\nfactor = ''"), Policy::new());
    assert_eq!(read(""), Policy::new());
    assert_eq!(read("max = '50ms'"), Policy::new().max(Duration::from_millis(50)));
    assert_eq!(
        serde_json::from_str::<Policy>(r#"{"max": null, "base": null}"#).unwrap(),
        Policy::new()
    );
}

#[test]
fn values_are_read_as_people_type_them() {
    let typed = "Attempts = ' 7'\nbase = '1.5S'\nfactor = '1.5'\nmax = ' 1M 30S '\njitter = 'DeCorrelated'\n\
                 max-retry-after = '5M'\nMAX_ELAPSED = '2 Hours'\nnested = 'INDEPENDENT '";
    assert_eq!(read(typed), EVERY_FIELD);
    assert_eq!(
        read("attempts = 'Unlimited'\nmax_elapsed = '1m'"),
        Policy::new().unlimited_within(secs(60))
    );
    assert_eq!(read("attempts = 4.0\nfactor = 3"), Policy::new().attempts(4).factor(3.0));
}

#[test]
fn what_is_written_reads_back_the_same() {
    let policies = [
        Policy::new(),
        Policy::new().max(Duration::from_nanos(1001)).jitter(Jitter::None),
        Policy::new().unlimited_within(Duration::MAX).base(secs(86_400 * 45)).jitter(Jitter::Equal),
        EVERY_FIELD.jitter(Jitter::Additive).attempts(u32::MAX).reset_after(secs(60)),
    ];
    for policy in policies {
        assert_eq!(read(&toml::to_string(&policy).unwrap()), policy);
        assert_eq!(
            serde_json::from_value::<Policy>(serde_json::to_value(policy).unwrap()).unwrap(),
            policy
        );
    }
    assert!(
        toml::to_string(&Policy::new().attempts(0)).unwrap_err().to_string().contains("`attempts`")
    );
}

#[test]
fn an_unknown_repeated_or_misshapen_field_is_an_error_that_names_it() {
    let cases = [
        (r#""atempts": 3"#, "unknown field `atempts`"),
        (r#""timeout": "1s""#, "unknown field `timeout`"),
        (r#""a\nb": 1"#, r"unknown field `a\nb`"),
        (r#""max": "1s", "MAX": "2s""#, "duplicate field `max`"),
        (r#""base": {"secs": 1}"#, "`base`"),
    ];
    for (fields, expected) in cases {
        let error =
            serde_json::from_str::<Policy>(&format!("{{{fields}}}")).unwrap_err().to_string();
        assert!(error.contains(expected), "{fields}: {error}");
    }
}
