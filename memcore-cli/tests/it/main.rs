//! Tests that run the real command, with real git, in a scratch home.

mod as_asked;
mod branches;
mod doctor;
mod everyday;
mod fence;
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
mod mcp;
mod mcp_protocol;
mod mcp_support;
mod non_interference;
mod operator;
mod postgres;
mod repositories;
mod support;
