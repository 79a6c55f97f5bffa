//! The requests that the operator's handle takes.

use std::path::PathBuf;

use serde_json::Value;

use super::answer;
use super::arguments::Arguments;
use crate::api::Admin;
use crate::ledger::Terms;
use crate::model::{Filter, Id, Result, Scope};
use crate::policy::rules::{OnSecret, Policy};

pub(super) fn admin(admin: &Admin, mut arguments: Arguments) -> Result<Value> {
    match arguments.call.as_str() {
        "scopes" => answer(arguments.none().and_then(|()| admin.scopes())),
        "list" => answer(admin.list(&arguments.take("scope")?, arguments.rest::<Filter>()?)),
        "get" => answer(admin.get(arguments.last::<Id>("id")?)),
        "history" => answer(admin.history(arguments.last::<Id>("id")?)),
        "log" => answer(admin.log(arguments.rest()?)),
        "duplicates" => answer(arguments.none().and_then(|()| admin.duplicates())),
        "policy" => answer(policy(admin, &arguments.take("scope")?, arguments)),
        "allow_secret" => answer(
            admin
                .allow_secret(&arguments.take("scope")?, &arguments.last::<String>("fingerprint")?),
        ),
        "proposals" => answer(arguments.none().and_then(|()| admin.proposals())),
        "approve" => answer(admin.approve(arguments.last::<Id>("id")?)),
        "reject" => answer(admin.reject(
            arguments.take::<Id>("id")?,
            &arguments.last_optional::<String>("reason")?.unwrap_or_default(),
        )),
        "grant" => answer(admin.grant(&arguments.take("scope")?, arguments.rest::<Terms>()?)),
        "revoke" => answer(admin.revoke(arguments.last("id")?)),
        "grants" => answer(arguments.none().and_then(|()| admin.grants())),
        "merge" => answer(admin.merge(&arguments.take("branch")?, arguments.rest()?)),
        "revert" => match arguments.optional::<Id>("id")? {
            Some(id) => answer(arguments.none().and_then(|()| admin.revert(id))),
            None => answer(admin.revert_all(arguments.rest()?)),
        },
        "erase" => answer(admin.erase(arguments.last::<Id>("id")?)),
        "purge" => answer(arguments.none().and_then(|()| admin.purge())),
        "drop_scope" => answer(admin.drop_scope(&arguments.last("scope")?)),
        "drop_user" => answer(admin.drop_user(&arguments.last::<String>("user")?)),
        "drop_agent" => {
            answer(admin.drop_agent(
                &arguments.take::<String>("user")?,
                &arguments.last::<String>("agent")?,
            ))
        }
        "gc" => answer(admin.gc(arguments.rest()?)),
        "verify" => answer(arguments.none().and_then(|()| admin.verify())),
        "reindex" => answer(arguments.none().and_then(|()| admin.reindex())),
        "backup" => answer(admin.backup(arguments.last::<String>("location")?)),
        "copy" => answer(admin.copy(arguments.last::<String>("location")?)),
        "dump" => answer(admin.dump_file(arguments.last::<PathBuf>("file")?)),
        "restore" => answer(admin.restore_file(arguments.last::<PathBuf>("file")?)),
        _ => Err(arguments.unknown("the admin handle")),
    }
}

/// Changes the settings that are given, if any.
fn policy(admin: &Admin, scope: &Scope, mut arguments: Arguments) -> Result<Policy> {
    let (mode, reviewers, allowed) = (
        arguments.optional("mode")?,
        arguments.optional::<Vec<_>>("reviewers")?,
        arguments.optional::<Vec<_>>("allowed_secrets")?,
    );
    let on_secret = match arguments.last_optional::<String>("on_secret")?.as_deref() {
        Some("inherit") => Some(None),
        named => named.map(str::parse::<OnSecret>).transpose()?.map(Some),
    };
    if mode.is_none() && reviewers.is_none() && allowed.is_none() && on_secret.is_none() {
        return admin.policy(scope);
    }
    admin.update_policy(scope, |policy| {
        (policy.mode, policy.on_secret) =
            (mode.unwrap_or(policy.mode), on_secret.unwrap_or(policy.on_secret));
        reviewers.iter().for_each(|given| policy.reviewers.clone_from(given));
        allowed.iter().for_each(|given| policy.allowed_secrets.clone_from(given));
    })
}
