//! The JSON schemas of the values whose serialisation is written by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::error::ErrorFields;
use super::record::RecordFields;
use super::{Error, FactId, GrantId, Record, RecordId, Timestamp, When};

macro_rules! schemas {
    ($($type:ident => $schema:expr;)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                $schema(generator)
            }
        }
    )*};
}

fn text(description: &'static str) -> impl Fn(&mut SchemaGenerator) -> Schema {
    move |_| json_schema!({"type": "string", "description": description})
}

schemas! {
    Record => RecordFields::json_schema;
    Error => ErrorFields::json_schema;
    RecordId => text("The whole id of a record.");
    FactId => text("The whole id of a fact.");
    GrantId => text("The whole id of a grant.");
    Timestamp => text("A time, such as `2026-03-01` or `2026-03-01T12:00:00Z`.");
    When => text("A time, or a span such as `30d`.");
}
