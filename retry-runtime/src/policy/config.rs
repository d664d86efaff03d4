//! `Policy` in config files, with the attribute's own names and spellings.

use std::fmt;
use std::time::Duration;

use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::ser::{self, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::policy::Attempts;
use crate::{Jitter, Nested, Policy};

const FIELDS: &[&str] =
    &["attempts", "base", "factor", "max", "jitter", "max_retry_after", "max_elapsed", "nested"];

const JITTERS: &[(&str, Jitter)] = &[
    ("full", Jitter::Full),
    ("equal", Jitter::Equal),
    ("additive", Jitter::Additive),
    ("decorrelated", Jitter::Decorrelated),
    ("none", Jitter::None),
];

const NESTINGS: &[(&str, Nested)] =
    &[("shared", Nested::Shared), ("independent", Nested::Independent)];

/// Missing and null fields take their defaults. An unknown or bad field is an error that names it.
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
        let mut base_written = false;
        while let Some(key) = map.next_key::<String>()? {
            let name = key.trim().to_lowercase().replace('-', "_");
            let Some(&field) = FIELDS.iter().find(|field| **field == name) else {
                return Err(de::Error::unknown_field(&key.escape_debug().to_string(), FIELDS));
            };
            if seen.contains(&field) {
                return Err(de::Error::duplicate_field(field));
            }
            seen.push(field);
            let written = map.next_value_seed(Field { name: field, policy: &mut policy })?;
            base_written |= written && field == "base";
        }
        check(&policy, base_written).map_err(de::Error::custom)?;
        Ok(policy)
    }
}

/// Reads one value into the policy, and says whether it was there. Numbers and strings are read
/// alike, as text, because environment variables have only strings.
struct Field<'a> {
    name: &'static str,
    policy: &'a mut Policy,
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Field<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a string or a number for `{}`", self.name)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<bool, E> {
        let name = self.name;
        set(self.policy, name, &text.trim().to_lowercase())
            .map(|()| true)
            .map_err(|problem| E::custom(format_args!("invalid `{name}` {text:?}: {problem}")))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<bool, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<bool, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<bool, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_none<E: de::Error>(self) -> Result<bool, E> {
        Ok(false)
    }
}

fn set(policy: &mut Policy, field: &str, text: &str) -> Result<(), String> {
    let duration = || {
        humantime::parse_duration(text).map_err(|error| {
            format!("expected a duration such as \"200ms\" or \"1m 30s\" ({error})")
        })
    };
    match field {
        "attempts" if text == "unlimited" => policy.attempts = Some(Attempts::Unlimited),
        "attempts" => {
            let expected = "expected a whole number from 1 to 4294967295, or \"unlimited\"";
            policy.attempts = Some(Attempts::AtMost(text.parse().or(Err(expected))?));
        }
        "base" => policy.base = duration()?,
        "factor" => policy.factor = text.parse().or(Err("expected a number such as 2 or 1.5"))?,
        "max" => policy.max = Some(duration()?),
        "jitter" => policy.jitter = choose(JITTERS, text)?,
        "max_retry_after" => policy.max_retry_after = Some(duration()?),
        "max_elapsed" => policy.max_elapsed = Some(duration()?),
        _ => policy.nested = choose(NESTINGS, text)?,
    }
    Ok(())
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

fn durations(
    policy: &Policy,
    base_written: bool,
) -> impl Iterator<Item = (&'static str, Duration)> {
    [
        ("base", base_written.then_some(policy.base)),
        ("max", policy.max),
        ("max_retry_after", policy.max_retry_after),
        ("max_elapsed", policy.max_elapsed),
    ]
    .into_iter()
    .filter_map(|(field, duration)| Some((field, duration?)))
}

/// The rules that the attribute applies to literals.
fn check(policy: &Policy, base_written: bool) -> Result<(), String> {
    if let Some((field, _)) = durations(policy, base_written).find(|(_, it)| it.is_zero()) {
        return Err(format!("`{field}` must be longer than zero"));
    }
    Err(match policy.attempts {
        Some(Attempts::AtMost(0)) => {
            "`attempts` counts the first run too, so it must be at least 1"
        }
        Some(Attempts::Unlimited) if policy.max_elapsed.is_none() => {
            "`attempts` is \"unlimited\", which needs `max_elapsed` to end the call"
        }
        _ if !(policy.factor.is_finite() && policy.factor >= 1.0) => {
            "`factor` must be a finite number of at least 1"
        }
        _ if base_written && policy.base > policy.longest_wait() => {
            "`base` must not be longer than `max`"
        }
        _ => return Ok(()),
    }
    .into())
}

/// Leaves out the settings whose defaults depend on others, unless they were set. A policy that
/// could not be read back is an error that names the field.
impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Only a default `base` may be above `max`, and only by not being written.
        let base_written = self.base != Self::new().base || self.base <= self.longest_wait();
        check(self, base_written).map_err(ser::Error::custom)?;

        let mut map = serializer.serialize_map(None)?;
        match self.attempts {
            Some(Attempts::AtMost(attempts)) => map.serialize_entry("attempts", &attempts)?,
            Some(Attempts::Unlimited) => map.serialize_entry("attempts", "unlimited")?,
            None => {}
        }
        for (field, duration) in durations(self, base_written) {
            map.serialize_entry(field, &humantime::format_duration(duration).to_string())?;
        }
        map.serialize_entry("factor", &self.factor)?;
        map.serialize_entry("jitter", name_of(JITTERS, &self.jitter))?;
        map.serialize_entry("nested", name_of(NESTINGS, &self.nested))?;
        map.end()
    }
}
