//! Tests that run the real command, with real git, in a scratch home.

mod everyday;
mod init;
mod operator;
mod repositories;
mod support;
