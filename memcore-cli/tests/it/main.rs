//! Tests that run the real command, with real git, in a scratch home.

mod as_asked;
mod branches;
mod clients_hook;
mod clients_init;
mod doctor;
mod everyday;
mod fence;
mod fleet;
mod fleet_scope;
mod forget;
mod hook;
mod hook_delivery;
mod hook_faults;
mod hook_identity;
mod hook_shell;
mod hook_support;
mod hook_transcript;
mod hook_trust;
mod init;
mod init_choices;
mod layers;
mod layouts;
mod limits;
mod long_lived;
mod mcp;
mod mcp_protocol;
mod mcp_support;
mod meaning;
mod merged_branches;
mod mistakes;
mod non_interference;
mod operator;
mod postgres;
mod queries;
mod relapses;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../memcore/tests/it/postgres/relay.rs"]
mod relay;
mod repositories;
mod status;
mod support;
mod team;
mod tenants;
mod tidy;
mod time;
