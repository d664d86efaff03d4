//! `Policy` in config files, with the attribute's own names and spellings.

use std::fmt;
use std::time::Duration;

use humantime::DurationError;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::ser::{self, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::settings::{Attempts, Jitter, Nested, Policy, unlimited};

const FIELDS: &[&str] = &[
    "attempts",
    "base",
    "factor",
    "max",
    "jitter",
    "max_retry_after",
    "max_elapsed",
    "reset_after",
    "nested",
];

const JITTERS: &[(&str, Jitter)] = &[
    ("full", Jitter::Full),
    ("equal", Jitter::Equal),
    ("additive", Jitter::Additive),
    ("decorrelated", Jitter::Decorrelated),
    ("none", Jitter::None),
];

const NESTINGS: &[(&str, Nested)] =
    &[("shared", Nested::Shared), ("independent", Nested::Independent)];

/// A missing, null or empty field is unset. An unknown or bad field is an error that names it.
impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PolicyVisitor)
    }
}

struct PolicyVisitor;

impl<'de> Visitor<'de> for PolicyVisitor {
    type Value = Policy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of retry options")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Policy, M::Error> {
        let mut policy = Policy::new();
        let mut seen = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let name = key.trim().to_lowercase().replace('-', "_");
            let Some(&field) = FIELDS.iter().find(|field| **field == name) else {
                return Err(de::Error::unknown_field(&key.escape_debug().to_string(), FIELDS));
            };
            if seen.contains(&field) {
                return Err(de::Error::duplicate_field(field));
            }
            seen.push(field);
            map.next_value_seed(Field { name: field, policy: &mut policy })?;
        }
        check(&policy).map_err(de::Error::custom)?;
        Ok(policy)
    }
}

/// Reads one value into the policy. Numbers and strings are read alike, as text, because
/// environment variables have only strings.
struct Field<'a> {
    name: &'static str,
    policy: &'a mut Policy,
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Field<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a string or a number for `{}`", self.name)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        let name = self.name;
        set(self.policy, name, &text.trim().to_lowercase())
            .map_err(|problem| E::custom(format_args!("invalid `{name}` {text:?}: {problem}")))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }
}

fn set(policy: &mut Policy, field: &str, text: &str) -> Result<(), String> {
    let duration = || {
        parse_duration(text).map_err(|error| {
            format!("expected a duration such as \"200ms\" or \"1m 30s\" ({error})")
        })
    };
    let expected_count = "expected a whole number from 1 to 4294967295, or \"unlimited\"";
    *policy = match field {
        _ if text.is_empty() => *policy,
        "attempts" if text == "unlimited" => unlimited(*policy),
        "attempts" => policy.attempts(text.parse().or(Err(expected_count))?),
        "base" => policy.base(duration()?),
        "factor" => policy.factor(text.parse().or(Err("expected a number such as 2 or 1.5"))?),
        "max" => policy.max(duration()?),
        "jitter" => policy.jitter(choose(JITTERS, text)?),
        "max_retry_after" => policy.max_retry_after(duration()?),
        "max_elapsed" => policy.max_elapsed(duration()?),
        "reset_after" => policy.reset_after(duration()?),
        _ => policy.nested(choose(NESTINGS, text)?),
    };
    Ok(())
}

/// Adds up the terms of `"1m 30s"` one by one, since `humantime` panics on some sums that overflow.
fn parse_duration(mut text: &str) -> Result<Duration, DurationError> {
    let mut sum = Duration::ZERO;
    while !text.is_empty() {
        let from_unit = text.trim_start_matches(|c: char| !c.is_alphabetic());
        let rest = from_unit.trim_start_matches(|c: char| !c.is_ascii_digit());
        let term = humantime::parse_duration(&text[..text.len() - rest.len()])?;
        (sum, text) = (sum.checked_add(term).ok_or(DurationError::NumberOverflow)?, rest);
    }
    Ok(sum)
}

fn choose<T: Copy>(choices: &[(&str, T)], text: &str) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| *name == text);
    chosen.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| name).collect();
        format!("expected one of {names:?}")
    })
}

fn name_of<T: PartialEq>(choices: &[(&'static str, T)], value: &T) -> &'static str {
    choices.iter().find(|(_, choice)| choice == value).map_or("", |(name, _)| name)
}

fn durations(policy: &Policy) -> impl Iterator<Item = (&'static str, Duration)> {
    [
        ("base", policy.base),
        ("max", policy.max),
        ("max_retry_after", policy.max_retry_after),
        ("max_elapsed", policy.max_elapsed),
        ("reset_after", policy.reset_after),
    ]
    .into_iter()
    .filter_map(|(field, duration)| Some((field, duration?)))
}

/// The rules that the attribute applies to literals.
fn check(policy: &Policy) -> Result<(), String> {
    if let Some((field, _)) = durations(policy).find(|(_, duration)| duration.is_zero()) {
        return Err(format!("`{field}` must be longer than zero"));
    }
    Err(match policy.attempts {
        Some(Attempts::AtMost(0)) => {
            "`attempts` counts the first run too, so it must be at least 1"
        }
        Some(Attempts::Unlimited) if policy.max_elapsed.is_none() => {
            "`attempts` is \"unlimited\", which needs `max_elapsed` to end the call"
        }
        _ if policy.factor.is_some_and(|factor| !(factor.is_finite() && factor >= 1.0)) => {
            "`factor` must be a finite number of at least 1"
        }
        _ if policy.base.is_some_and(|base| base > policy.longest_wait()) => {
            "`base` must not be longer than `max`"
        }
        _ => return Ok(()),
    }
    .into())
}

/// Writes only what was set. A policy that could not be read back is an error that names the field.
impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        check(self).map_err(ser::Error::custom)?;

        let mut map = serializer.serialize_map(None)?;
        match self.attempts {
            Some(Attempts::AtMost(attempts)) => map.serialize_entry("attempts", &attempts)?,
            Some(Attempts::Unlimited) => map.serialize_entry("attempts", "unlimited")?,
            None => {}
        }
        for (field, duration) in durations(self) {
            map.serialize_entry(field, &humantime::format_duration(duration).to_string())?;
        }
        if let Some(factor) = &self.factor {
            map.serialize_entry("factor", factor)?;
        }
        if let Some(jitter) = &self.jitter {
            map.serialize_entry("jitter", name_of(JITTERS, jitter))?;
        }
        if let Some(nested) = &self.nested {
            map.serialize_entry("nested", name_of(NESTINGS, nested))?;
        }
        map.end()
    }
}
