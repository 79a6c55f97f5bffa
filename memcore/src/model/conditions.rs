//! A filter's `where`: conditions on a JSON object.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

use super::{Error, Metadata, Result, quoted};

const OPERATORS: &str = "$eq, $ne, $in, $gt, $gte, $lt or $lte";

/// Refuses conditions that [`hold`] could not apply, so that a mistake never passes for an empty
/// answer.
pub(super) fn check(conditions: &Value) -> Result<()> {
    let conditions = match conditions {
        // Conditions have the limits of what they are applied to.
        Value::Object(members) => Metadata::new(conditions)
            .map(|_| members)
            .map_err(|error| error.map_cause(|cause| cause.replace("the metadata", "`where`")))?,
        Value::Null => return Ok(()),
        _ => {
            return Err(Error::invalid("`where` is not a JSON object")
                .with_hint("give each key with its value, as in {\"topic\": \"billing\"}"));
        }
    };
    for (key, wanted) in conditions {
        if is_operator(key) {
            return Err(Error::invalid(format!("`where` has {} in place of a key", quoted(key)))
                .with_hint(format!("put {OPERATORS} under a key; all the keys must match")));
        }
        match operators(wanted) {
            Some(all) => all.iter().try_for_each(|(name, it)| check_operator(key, name, it))?,
            None if holds_an_operator(wanted) => {
                let cause = format!("`where` has an operator inside the value of {}", quoted(key));
                return Err(Error::invalid(cause)
                    .with_hint("join the keys with dots, or use $eq for the value as it is"));
            }
            None => {}
        }
    }
    Ok(())
}

fn check_operator(key: &str, name: &str, operand: &Value) -> Result<()> {
    let needs = match name {
        "$eq" | "$ne" => return Ok(()),
        "$in" if operand.is_array() => return Ok(()),
        "$in" => "a list",
        "$gt" | "$gte" | "$lt" | "$lte" if operand.is_number() || operand.is_string() => {
            return Ok(());
        }
        "$gt" | "$gte" | "$lt" | "$lte" => "a number or a string",
        _ => {
            let cause =
                format!("`where` has no operator {}, given for {}", quoted(name), quoted(key));
            return Err(Error::invalid(cause).with_hint(format!("use {OPERATORS}")));
        }
    };
    Err(Error::invalid(format!("in `where`, the {name} of {} is not {needs}", quoted(key)))
        .with_hint("give it one"))
}

fn is_operator(name: &str) -> bool {
    name.starts_with('$')
}

fn operators(wanted: &Value) -> Option<&Map<String, Value>> {
    wanted.as_object().filter(|members| members.keys().any(|name| is_operator(name)))
}

fn holds_an_operator(value: &Value) -> bool {
    let has_one = |(name, inner): (&String, &Value)| is_operator(name) || holds_an_operator(inner);
    value.as_object().is_some_and(|members| members.iter().any(has_one))
}

/// Returns true if `object` meets all the conditions. A key that it lacks counts as null.
pub(super) fn hold(conditions: &Value, object: &Map<String, Value>) -> bool {
    conditions.as_object().into_iter().flatten().all(|(key, wanted)| {
        let found = look_up(object, key).unwrap_or(&Value::Null);
        match operators(wanted) {
            Some(all) => all.iter().all(|(name, operand)| applies(name, found, operand)),
            None => are_equal(found, wanted),
        }
    })
}

/// As [`hold`], on the value of a program's item. A dot always leads into a nested object, and
/// the program is left to say whether a string or a boolean counts as a number.
pub(super) fn may_hold(conditions: &Value, value: &Value) -> bool {
    conditions.as_object().into_iter().flatten().all(|(key, wanted)| {
        let found = key.split('.').fold(value, |outer, name| &outer[name]);
        let may_apply = |(name, operand): (&String, &Value)| {
            let orders_numbers = operand.is_number() && !matches!(name.as_str(), "$eq" | "$ne");
            (orders_numbers && (found.is_string() || found.is_boolean()))
                || applies(name, found, operand)
        };
        operators(wanted).map_or_else(|| are_equal(found, wanted), |all| all.iter().all(may_apply))
    })
}

/// A dot leads into a nested object, unless it is part of a member's own name.
fn look_up<'a>(object: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    object.get(key).or_else(|| {
        key.match_indices('.')
            .find_map(|(dot, _)| look_up(object.get(&key[..dot])?.as_object()?, &key[dot + 1..]))
    })
}

fn applies(operator: &str, found: &Value, operand: &Value) -> bool {
    match operator {
        "$eq" => are_equal(found, operand),
        "$ne" => !are_equal(found, operand),
        "$in" => operand.as_array().into_iter().flatten().any(|one| are_equal(found, one)),
        "$gt" => compare(found, operand).is_some_and(Ordering::is_gt),
        "$gte" => compare(found, operand).is_some_and(Ordering::is_ge),
        "$lt" => compare(found, operand).is_some_and(Ordering::is_lt),
        "$lte" => compare(found, operand).is_some_and(Ordering::is_le),
        _ => false,
    }
}

fn are_equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(_), Value::Number(_)) => compare(one, other).is_some_and(Ordering::is_eq),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| are_equal(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, a)| other.get(key).is_some_and(|b| are_equal(a, b)))
        }
        _ => one == other,
    }
}

fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    // Floats cannot tell large integers apart, so their whole parts break a tie.
    let exact = |number: &Number| {
        let float = number.as_f64()?;
        Some((float, number.as_i128().unwrap_or(float as i128)))
    };
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => exact(one)?.partial_cmp(&exact(other)?),
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        _ => None,
    }
}
