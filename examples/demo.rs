//! Fills a store with two weeks of a small fleet's work, for `memcore ui` to show.
//!
//! `cargo run --example demo FOLDER`, and then `memcore ui --store FOLDER`.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use memcore::ScopeKind::{Branch, Session, User, Workspace};
use memcore::{Draft, Evidence, Identity, Memory, Mode, Store, Timestamp, Trigger};
use memcore_host::clients::ClaudeCode;
use memcore_host::{Options, hook};
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const HOUR: Duration = Duration::from_secs(3600);

/// Shared notes that raise no concern: the workspace, the agent, the path and the text.
const NOTES: [[&str; 4]; 9] = [
    [
        "shop",
        "builder",
        "db/migrations.md",
        "Migrations run in CI before the deploy, never by hand.",
    ],
    [
        "shop",
        "tester",
        "tests/flaky.md",
        "test_checkout_totals fails near midnight UTC: freeze the clock.",
    ],
    [
        "shop",
        "reviewer",
        "style/errors.md",
        "Handlers return typed errors, and only main prints them.",
    ],
    [
        "shop",
        "builder",
        "search/index.md",
        "The product index is rebuilt nightly, so new items lag a day.",
    ],
    [
        "billing",
        "builder",
        "money.md",
        "Amounts are integers of the smallest unit. Never use floats.",
    ],
    [
        "billing",
        "reviewer",
        "webhooks.md",
        "Webhooks can arrive twice, so look up the event id first.",
    ],
    ["billing", "tester", "sandbox.md", "The payment sandbox is wiped every Sunday at 02:00 UTC."],
    [
        "mobile",
        "builder",
        "android/signing.md",
        "Release builds are signed in CI. Local ones use the debug key.",
    ],
    [
        "mobile",
        "tester",
        "ios/simulator.md",
        "Push notifications need a real device, not the simulator.",
    ],
];

struct Demo<'a> {
    folder: &'a Path,
    store: Store,
    /// How far back the store's clock is set.
    hours_ago: Arc<AtomicU64>,
}

fn main() -> Result {
    let folder = std::env::args_os().nth(1).ok_or("name a folder for the store")?;
    let folder = std::path::absolute(folder)?;
    if folder.exists() {
        return Err("that folder exists; name a new one".into());
    }
    let hours_ago = Arc::new(AtomicU64::new(0));
    let offset = hours_ago.clone();
    let clock = move || Timestamp::now() - HOUR * offset.load(Ordering::Relaxed) as u32;
    let demo =
        Demo { store: Store::options().clock(clock).open(&folder)?, folder: &folder, hours_ago };
    demo.shared_notes()?;
    demo.concerns()?;
    demo.sessions()?;
    println!("Now run: memcore ui --store {}", folder.display());
    Ok(())
}

fn shared(path: &str, text: &str) -> Draft {
    Draft::new(text).path(path).scope(Workspace)
}

impl Demo<'_> {
    /// Sets the clock, and returns an agent's handle.
    fn at(&self, hours_ago: u64, workspace: &str, agent: &str) -> Result<Memory> {
        self.hours_ago.store(hours_ago, Ordering::Relaxed);
        Ok(self.store.memory(Identity::new().workspace(workspace).agent(agent))?)
    }

    fn shared_notes(&self) -> Result {
        for ([workspace, agent, path, text], age) in
            NOTES.into_iter().zip((0..330).rev().step_by(9))
        {
            self.at(age, workspace, agent)?.remember(shared(path, text))?;
        }
        let builder = self.at(240, "shop", "builder")?;
        let rule = Draft::new("Ask before force-pushing to any shared branch.").path("git.md");
        builder.remember(rule.scope(User).pinned(true))?;
        let warning = "fleetup kills every broker: drain them first.\n\n\
            Run scripts/drain and wait for the lag to reach zero. Skipping it lost 40 minutes of \
            orders in the last outage.";
        builder.remember(
            shared("infra/brokers.md", warning)
                .summary("Drain the brokers before running fleetup")
                .triggers([Trigger::literal("fleetup").intercepting(), Trigger::glob("infra/**")])
                .situations(["Restart the cluster"]),
        )?;
        Ok(())
    }

    /// Leaves one concern of each kind.
    fn concerns(&self) -> Result {
        let check = Evidence::command("node --version", "v22");
        let draft = shared("toolchain.md", "The bundler needs Node 22.").evidence([check]);
        self.at(220, "mobile", "builder")?.remember(draft.recheck_after(HOUR * 7 * 24))?;

        let old = "Deploys go out on Tuesdays, after the smoke tests pass on staging.";
        let deploys = self.at(200, "shop", "releaser")?.remember(shared("deploys.md", old))?;
        let cache = "The session cache is Redis on port 6379.\nKeys expire after 30 minutes.";
        let draft = shared("infra/cache.md", cache).triggers(["redis"]);
        self.at(190, "shop", "builder")?.remember(draft)?;
        let limit = "The tax API allows 100 requests a minute.";
        let limit = self.at(180, "billing", "builder")?.remember(shared("tax-api.md", limit))?;
        let docker = "The integration tests need Docker, and take about ten minutes.";
        let docker = self.at(170, "shop", "tester")?.remember(shared("tests/setup.md", docker))?;

        let builder = self.at(100, "shop", "builder")?;
        let on_branch = self.store.memory(builder.identity().clone().branch("podman"))?;
        let podman = "The integration tests need Podman, and take about ten minutes.";
        on_branch.supersede(&docker, Draft::new(podman).scope(Branch))?;
        let quicker = "The integration tests need Docker, and take about four minutes.";
        self.at(80, "shop", "tester")?.supersede(&docker, quicker)?;

        let tester = self.at(70, "mobile", "tester")?;
        let session = self.store.memory(tester.identity().clone().session("nightly-412"))?;
        let finding = Draft::new("The login crash only happens when the keyboard is open.");
        session.remember(finding.path("login-crash.md").scope(Session))?;

        let refunds = "Refunds settle in five business days, and the customer gets an email.";
        self.at(60, "billing", "builder")?.remember(shared("refunds.md", refunds))?;
        self.at(50, "shop", "builder")?.remember(Draft::new(old).path("release-notes.md"))?;
        let new = "Deploys go out on Thursdays, after the smoke tests pass on staging.";
        self.at(30, "shop", "releaser")?.supersede(&deploys, new)?;
        let refunds = "Refunds settle in three business days, and the customer gets an email.";
        self.at(20, "billing", "reviewer")?.remember(shared("refund-times.md", refunds))?;
        self.at(6, "billing", "tester")?.dispute(&limit, "it returned 429 after 60 requests")?;

        let builder = self.at(3, "mobile", "builder")?;
        let workspace = builder.identity().scope(Workspace)?;
        self.store.admin().update_policy(&workspace, |policy| policy.mode = Mode::Review)?;
        let signing = builder.read("android/signing.md", None)?;
        builder.supersede(
            &signing,
            "Release builds are signed in CI. Local ones use the upload key.",
        )?;
        Ok(())
    }

    /// Two sessions read a note, which is then corrected. Only one has taken a step since.
    fn sessions(&self) -> Result {
        let start = || json!({"hook_event_name": "SessionStart", "source": "startup"});
        let prompt = |text| json!({"hook_event_name": "UserPromptSubmit", "prompt": text});
        let builder = ["shop", "builder", "7c41e9a2"];
        let reviewer = ["shop", "reviewer", "b90d53f6"];
        for session in [builder, reviewer, ["billing", "tester", "2fe8a017"]] {
            self.send(session, start())?;
        }
        self.send(builder, prompt("Why do redis connections time out?"))?;
        self.send(reviewer, prompt("Review the redis client change"))?;
        let call = json!({
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_use_id": "call-1",
            "tool_input": {"command": "fleetup --all"},
        });
        self.send(builder, call)?;
        let releaser = self.at(0, "shop", "releaser")?;
        let moved = "The session cache is Redis on port 6380.\nKeys expire after 30 minutes.";
        releaser.supersede(&releaser.read("infra/cache.md", None)?, moved)?;
        self.send(reviewer, prompt("Go on"))
    }

    /// Gives an event to the hook, as Claude Code would.
    fn send(&self, [workspace, agent, session]: [&str; 3], mut event: Value) -> Result {
        let mut options = Options::default();
        options.store = Some(self.folder.into());
        (options.workspace, options.agent) = (Some(workspace.into()), Some(agent.into()));
        (event["session_id"], event["cwd"]) = (session.into(), json!(self.folder));
        let input = hook::read(&ClaudeCode, event.to_string().as_bytes())?.ok_or("no event")?;
        hook::answer(&ClaudeCode, &input, &options, false, Instant::now() + HOUR)?;
        Ok(())
    }
}
