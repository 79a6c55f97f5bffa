//! Bringing the store up to this version's format.

use std::io::Write;

use clap::Args;
use memcore_host::Access;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{emit, with_progress};

/// Bring the store up to this version's format
///
/// A memcore that knows only the earlier format refuses the store from then on, so update every
/// machine that shares it first. Only PostgreSQL needs this: a folder's first write upgrades it.
#[derive(Args)]
pub struct Upgrade {}

impl Upgrade {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let report = with_progress("Upgrading", |_| admin.upgrade())?;
        emit(context.options.json, &report, |out, report| {
            let (from, to) = (report.previous_format, report.format);
            if from == to {
                writeln!(out, "The store already has format {to}.")
            } else {
                writeln!(out, "Upgraded the store from format {from} to format {to}.")
            }
        })
    }
}
