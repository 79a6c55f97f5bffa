//! Access to crate internals for the targets in `fuzz/`. This module is not part of the API. Tests
//! compile it too, so that it keeps up with the code.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::Memory;
use crate::feed::Shown;
use crate::ledger::proposals::ProposalRow;
use crate::ledger::{Check, Delta, Head, Link, Note, PathRow, RecordRow, State};
use crate::model::codec::Codec;
use crate::model::{Content, ErrorKind, Header, Scope};
use crate::policy::rules::Policy;

/// Reads `bytes` as each kind of stored row, and panics if one misbehaves.
pub fn check_rows(bytes: &[u8]) {
    decoded::<RecordRow>(bytes);
    decoded::<Delta>(bytes);
    decoded::<Head>(bytes);
    decoded::<PathRow>(bytes);
    decoded::<State>(bytes);
    decoded::<Check>(bytes);
    check_dumped::<Header>(bytes);
    check_dumped::<Content>(bytes);
    check_dumped::<Scope>(bytes);
    check_dumped::<Link>(bytes);
    check_dumped::<Note>(bytes);
    check_dumped::<ProposalRow>(bytes);
    check_dumped::<Policy>(bytes);
    for error in crate::index::decode_as_each_row(bytes).into_iter().filter_map(Result::err) {
        assert!(
            matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::UnsupportedFormat),
            "{error}"
        );
    }
}

/// Decodes a value, and checks that decoding either fails with `Corrupt` or gives a value that
/// survives a round trip through its encoding.
fn decoded<T: Codec>(mut bytes: &[u8]) -> Option<T> {
    let value = T::decode(&mut bytes)
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Corrupt))
        .ok()?;
    let encoded = value.to_bytes();
    assert_eq!(T::from_bytes(&encoded).expect("what was encoded decodes").to_bytes(), encoded);
    assert!(
        T::from_bytes(&encoded[..encoded.len() - 1]).is_err(),
        "a value that is cut short decodes"
    );
    Some(value)
}

/// Checks a value's round trip through a dump. A dump may reject or normalise a value that no write
/// could have made, but must leave every other value unchanged.
fn check_dumped<T: Codec + Serialize + DeserializeOwned>(bytes: &[u8]) {
    let Some(value) = decoded::<T>(bytes) else { return };
    let json = serde_json::to_string(&value).expect("a stored value can be dumped");
    let Ok(restored) = serde_json::from_str::<T>(&json) else { return };
    let tidied = serde_json::to_string(&restored).expect("a restored value can be dumped");
    let again = serde_json::from_str::<T>(&tidied).expect("a restored value can be restored again");
    assert_eq!(
        again.to_bytes(),
        if tidied == json { value } else { restored }.to_bytes(),
        "{json}"
    );
}

/// Applies `change` to the bytes of a feed's state, and returns the state with a valid checksum.
/// Returns `None` if the changed bytes no longer decode.
pub fn forged_state(
    memory: &Memory,
    state: &str,
    change: impl FnOnce(&mut Vec<u8>),
) -> Option<String> {
    let mut bytes =
        Shown::from_state(state, &memory.actor).expect("the state is genuine").to_bytes();
    change(&mut bytes);
    decoded::<Shown>(&bytes).map(|shown| shown.to_state(&memory.actor))
}
