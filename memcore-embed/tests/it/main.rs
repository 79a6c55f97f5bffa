//! The program, run as memcore and people run it.

mod download;
mod hub;
mod reference;
mod serve;
mod support;
mod tiny;
