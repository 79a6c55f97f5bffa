//! Finding the record that an argument names.

use clap::Args;

use memcore::{Error, ErrorKind, Memory, Record, Result, internal};
use memcore_host::Access;

use super::fleet::Fleet;
use super::id_or_path::by_id_or_path;
use super::served::Served;
use crate::context::Context;

/// Returns the record with this id or at this path, in the handle's view.
pub fn find(memory: &Memory, name: &str) -> Result<Record> {
    by_id_or_path(name, || memory.get(name), || memory.read(name, None))
}

/// Finds a record as [`find`] does, but lets the operator find any id in any scope.
pub fn find_anywhere(context: &Context, memory: &Memory, name: &str) -> Result<Record> {
    find(memory, name).or_else(|miss| match miss.kind() {
        ErrorKind::NotFound if is_operator(context) => {
            context.admin(Access::Read)?.get(name).map_err(|_| miss)
        }
        _ => Err(miss),
    })
}

/// Finds a record as [`find_anywhere`] does, but a path also matches a record that has been
/// forgotten or renamed.
pub fn find_any_version(context: &Context, memory: &Memory, name: &str) -> Result<Record> {
    find_anywhere(context, memory, name).or_else(|miss| match miss.kind() {
        ErrorKind::NotFound => internal::last_at_path(memory, name)?.ok_or(miss),
        _ => Err(miss),
    })
}

/// Returns true if the caller acts as the operator. A person who passes `--agent` or `--session`
/// sees only what that agent sees, and `--sees` and `--writes` give up the operator's reach too.
pub fn is_operator(context: &Context) -> bool {
    !context.is_agents_shell()
        && context.options.agent.is_none()
        && context.options.session.is_none()
        && context.options.sees.is_none()
        && context.options.writes.is_none()
}

/// Who a change is made as.
#[derive(Args)]
pub struct Authority {
    /// Write as the operator, whatever the scope's policy, and to any agent's record
    #[arg(long)]
    as_operator: bool,
}

impl Authority {
    /// Returns the server, if the store is one. Nobody writes as the operator through it.
    pub fn served<'a>(&self, context: &'a Context) -> Result<Option<Served<'a>>> {
        if self.as_operator { Ok(None) } else { Served::of(context) }
    }

    pub fn memory(&self, context: &Context) -> Result<Memory> {
        self.memory_for(context, Access::Write)
    }

    /// A dry run asks for `Access::Read`, so that it leaves no trace.
    pub fn memory_for(&self, context: &Context, access: Access) -> Result<Memory> {
        if self.as_operator {
            context.admin(access)?.memory(context.identity(access)?)
        } else {
            context.memory(access)
        }
    }

    /// Returns a handle that can change the named record, and the record.
    pub fn find_for_write(&self, context: &Context, name: &str) -> Result<(Memory, Record)> {
        self.find_for(context, name, Access::Write)
    }

    pub fn find_for(
        &self,
        context: &Context,
        name: &str,
        access: Access,
    ) -> Result<(Memory, Record)> {
        // Find the record with read access first, so that a mistyped id does not create a store or
        // name a workspace.
        let reader = context.memory(Access::Read)?;
        let record = find_anywhere(context, &reader, name)?;
        if reader.scopes().contains(record.scope()) {
            return Ok((self.memory_for(context, access)?, record));
        }
        if !self.as_operator {
            return Err(Error::new(
                ErrorKind::Denied,
                format!("that record is in {}, which is not in this view", record.scope()),
            )
            .with_hint("pass --as-operator to change it there"));
        }
        Ok((Fleet::of(context)?.memory(record.scope())?, record))
    }
}
