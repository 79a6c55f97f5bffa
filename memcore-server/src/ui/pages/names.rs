//! The fields of a form that names an agent, or picks scopes.

use std::collections::BTreeSet;

use crate::ui::params::{Exact, NAMES, names_of};
use crate::ui::request::Request;

const LABELS: [&str; 7] = ["Workspace", "Branch", "Directory", "Agent", "Session", "User", "Fleet"];
const MOST_SUGGESTED: usize = 100;

pub struct Name {
    pub key: &'static str,
    pub label: &'static str,
    pub value: Exact,
    pub is_given: bool,
    /// Whether it is needed often enough to be always in sight.
    pub is_usual: bool,
    pub suggestions: Vec<Exact>,
}

/// Returns the fields, each with the names that the store has in the chosen workspace.
pub fn fields(request: &Request) -> Vec<Name> {
    let workspace = request.query.given("workspace");
    let mut known = [const { BTreeSet::new() }; 7];
    for scope in request.catalogue.scopes.iter().map(|info| &info.scope) {
        let is_elsewhere =
            workspace.zip(scope.workspace()).is_some_and(|(one, other)| one != other);
        let names = known.iter_mut().zip(names_of(scope)).take(if is_elsewhere { 1 } else { 7 });
        for (known, name) in names.filter(|(known, _)| known.len() < MOST_SUGGESTED) {
            known.extend(name);
        }
    }
    let field = |((key, label), known): ((&'static str, &'static str), BTreeSet<&str>)| Name {
        key,
        label,
        value: request.query.exact(key),
        is_given: request.query.has(key),
        is_usual: matches!(key, "workspace" | "branch" | "agent"),
        suggestions: known.into_iter().map(Exact::of).collect(),
    };
    NAMES.into_iter().zip(LABELS).zip(known).map(field).collect()
}
