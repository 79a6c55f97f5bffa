//! Every rule about a model's session: what it is shown and when, and the tools that it is given.
//!
//! A host tells a [`Conversation`] what happens, as [`Event`]s, and does what each [`Reply`] says.
//!
//! ```
//! use memcore::agent::{Event, Reply, ToolCall, ToolClass};
//! use memcore::{Draft, Identity, Store, Trigger};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let memory = Store::open(folder.path())?.memory(Identity::new().agent("builder"))?;
//! let trigger = Trigger::from("fleetup").intercepting();
//! memory.remember(Draft::new("fleetup strands every cursor.").triggers([trigger]))?;
//!
//! let mut conversation = memory.conversation();
//! assert!(conversation.on(Event::Started)?.text().contains("strands"));
//! let run = Event::BeforeTool { call: ToolCall::new(ToolClass::Shell, "fleetup --all") };
//! assert!(matches!(conversation.on(run.clone())?, Reply::Pause(_)));
//! assert_eq!(conversation.on(run)?, Reply::Nothing);
//! # Ok::<(), memcore::Error>(())
//! ```

mod capture;
mod command_line;
mod conversation;
mod event;
mod items;
pub(crate) mod memory_tool;
mod showings;
pub(crate) mod state;
pub(crate) mod tidy;
mod toolbox;
mod ways_out;

pub use conversation::Conversation;
pub use event::{Event, Reply, ToolCall, ToolClass};
pub use toolbox::{ToolDefinition, Toolbox};
