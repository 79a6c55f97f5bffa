"""The overview, the notes, a fact, the sessions, and trying a prompt."""

import json
import os
import subprocess

from playwright.sync_api import expect
from ui_harness import BUILT

SHOP = "--workspace=shop"


def test_the_overview_follows_the_agents(tab, site):
    tab.open()
    assert tab.texts(".cards h3") == ["shop", "mobile", "billing", "me user"]
    assert {"podman", "builder", "releaser"} <= set(tab.texts(".cards li:first-child .chip"))
    misled = tab.text("[aria-labelledby=misled]")
    assert "port 6379" in misled
    assert "7c41e9a2" in misled
    assert "b90d53f6" not in misled

    site.memcore("--workspace=docs", "--agent=writer", "remember", "Headings are in sentence case.")
    expect(tab.locator(".events li").first).to_contain_text("writer (me) remembered Headings")
    expect(tab.locator(".cards h3").first).to_have_text("docs")
    site.hook([SHOP, "--agent=builder"], "7c41e9a2", "UserPromptSubmit", prompt="Go on")
    expect(tab.locator("#misled")).to_have_count(0)
    site.memcore("drop-workspace", "docs", "--yes")
    expect(tab.locator(".cards h3").first).to_have_text("shop")

    tab.follow(tab.get_by_role("link", name="shop", exact=True))
    assert tab.texts("tbody .scope") == ["workspace", "branch", "agent"]
    assert "Refunds" not in tab.text()
    site.stop()
    expect(tab.get_by_text("no longer updating")).to_be_visible()


def test_notes_are_found_across_scopes_and_as_one_agent_sees_them(tab, site):
    tab.keyboard.press("/")
    with tab.expect_navigation():
        tab.keyboard.type("integration tests\n")
    hits = site.memcore("recall", "--all", "integration tests", "--limit=20")
    assert tab.texts(".note .path") == [hit["record"]["path"] for hit in hits]
    tab.keyboard.press("j")
    tab.keyboard.press("j")
    expect(tab.locator("a.headline").nth(1)).to_be_focused()

    tab.get_by_label("Branch", exact=True).fill("podman")
    tab.press_button("Search")
    assert ["Podman" in text for text in tab.texts("a.headline")] == [True]

    tab.open("notes", workspace="shop", prefix="infra/", order="path")
    assert tab.texts(".note .path") == ["infra/brokers.md", "infra/cache.md"]

    tab.open("notes")
    tab.get_by_label("As one agent").check()
    tab.get_by_label("Workspace", exact=True).fill("shop")
    tab.get_by_label("Agent", exact=True).fill("reviewer")
    tab.press_button("Search")
    seen = site.memcore(SHOP, "--agent=reviewer", "list")
    assert sorted(tab.texts(".note .path")) == [record["path"] for record in seen]
    assert "Tuesdays" not in tab.text()

    cache = site.memcore(SHOP, "history", "infra/cache.md")
    then = site.memcore(SHOP, "history", "tests/setup.md")[0]["committed"]
    tab.get_by_label("As it was at").fill(then[:16])
    for words in ["", "deploys"]:
        tab.get_by_label("Words to search for").fill(words)
        tab.press_button("Search")
        assert "Tuesdays" in tab.text()
        assert "Thursdays" not in tab.text()

    tab.open("notes", q=cache[0]["id"][:12])
    assert "This version no longer holds" in tab.text()
    assert tab.open("notes", since="soon").status == 400
    assert "is not a time" in tab.text("[role=alert]:visible")
    tab.open("notes", q="zeppelin")
    assert "No note matches" in tab.text()


def test_paging_gives_every_note_once(tab, site):
    folder = site.dir / "notes"
    folder.mkdir()
    for number in range(60):
        (folder / f"{number}.md").write_text(f"Gadget {number} is in bay {number * 7}.")
    for agent in ["a", "b"]:
        site.memcore("--workspace=depot", f"--agent={agent}", "import", folder)
    for fields, total in [({}, 120), ({"as": 1, "agent": "a"}, 61), ({"q": "gadget"}, 120)]:
        tab.open("notes", workspace="depot", **fields)
        links = []
        while True:
            links += tab.locator("a.headline").evaluate_all("all => all.map(it => it.href)")
            if not tab.get_by_role("link", name="Next").count():
                break
            tab.follow(tab.get_by_role("link", name="Next"))
        assert len(links) == len(set(links)) == total


def test_a_fact_has_its_history_and_its_readers(tab):
    tab.open_fact("redis")
    assert tab.texts(".history :is(del, ins)") == ["6379.", "6380."]
    readers = list(zip(tab.texts("#readers .who"), tab.texts("#readers .flag"), strict=True))
    assert readers[:2] == [("builder 7c41e9a2", "not told yet"), ("reviewer b90d53f6", "told")]

    tab.open_fact("podman")
    lanes = tab.locator(".history circle").evaluate_all("all => all.map(it => it.cx.baseVal.value)")
    assert lanes[0] == lanes[2] < lanes[1]
    assert tab.locator(".history circle.live").count() == 2

    tab.open_fact("bundler")
    assert "node --version" in tab.text(".details")
    assert tab.open("facts/" + "k" * 32).status == 404


def test_a_fact_is_corrected_pinned_given_triggers_and_forgotten(tab, site):
    def stored():
        return site.memcore(SHOP, "history", "infra/brokers.md")[-1]

    tab.open_fact("fleetup")
    tab.press_button("Pin")
    assert stored()["pinned"]
    tab.press_button("Unpin")
    assert not stored()["pinned"]

    tab.get_by_text("Triggers…").click()
    tab.get_by_label("Trigger 2", exact=True).fill("")
    tab.get_by_label("Trigger 3", exact=True).fill("*.tf")
    tab.press_button("Save the triggers")
    assert stored()["triggers"] == [
        {"pattern": "fleetup", "kind": "literal", "intercept": True},
        {"pattern": "*.tf", "kind": "glob", "intercept": False},
    ]

    tab.get_by_text("Correct…").click()
    tab.get_by_label("What should it say?").fill("\nfleetup is safe now.\nNo need to drain.")
    tab.get_by_label("New summary").fill("fleetup is safe")
    tab.press_button("Save the correction")
    assert stored()["text"] == "\nfleetup is safe now.\nNo need to drain."
    assert (tab.text("h1"), stored()["author"]["operator"]) == ("fleetup is safe", True)

    tab.get_by_text("Forget…").click()
    tab.press_button("Forget this note")
    assert stored()["status"] == "forgotten"
    with tab.expect_navigation():
        tab.keyboard.press("u")
    assert tab.text("#text") == "fleetup is safe now. No need to drain."
    assert stored()["status"] == "live"


def test_a_conflict_or_a_refusal_keeps_what_was_typed(tab, site):
    def save(text):
        tab.get_by_label("What should it say?").fill(text)
        return tab.press_button("Save the correction").status

    def change(verb, *text):
        latest = site.memcore(SHOP, "history", "infra/cache.md")[-1]
        site.memcore(SHOP, "--agent=rival", verb, latest["id"], *text)

    tab.open_fact("redis")
    tab.get_by_text("Correct…").click()
    secret = "The key is ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    assert save(secret) == 400
    assert tab.get_by_label("What should it say?").input_value() == secret

    change("supersede", "The session cache is Redis on port 7000.")
    assert save("Mine.") == 409
    assert "rival (me) changed this note" in tab.text()
    assert "7000" in tab.text("section:has-text('What changed meanwhile')")
    assert tab.get_by_label("What should it say?").input_value() == "Mine."
    tab.press_button("Save the correction")
    assert site.memcore(SHOP, "show", "infra/cache.md")["text"] == "Mine."

    tab.get_by_text("Correct…").click()
    change("forget")
    assert save("Mine again.") == 409
    assert tab.get_by_label("What you typed").input_value() == "Mine again."


def test_a_timeline_says_what_came_why_and_at_what_cost(tab, site):
    flags = [SHOP, "--agent=deployer"]
    briefing = site.hook(flags, "run-1", "SessionStart", source="startup")
    note = site.hook(flags, "run-1", "UserPromptSubmit", prompt="Is fleetup safe?")
    tab.open("sessions")
    tab.get_by_label("Agent").fill("deployer")
    tab.press_button("Filter")
    tab.follow(tab.locator(".who"))
    sizes = [len(text.encode()) for text in [note, briefing]]
    assert tab.texts(".cost") == [f"{size:,} bytes" for size in sizes]
    assert f"{sum(sizes):,}" in tab.text("#totals")
    assert 'fired its trigger "fleetup"' in tab.text(".timeline")

    tab.get_by_label("Try a prompt").fill("Is fleetup safe?")
    tab.press_button("See what would come")
    expected = site.memcore(*flags, "why", "Is fleetup safe?")
    assert tab.texts(".note .why") == [one["explanation"] for one in expected]
    assert "drain them first" in tab.text("pre")

    # A correction comes because of the agent's own note, whatever the prompt is about.
    tab.open("try", workspace="shop", agent="builder", prompt="Hello")
    assert "It surfaces: one of the agent's own notes repeats" in tab.text(".note")

    tab.get_by_label("A prompt or a command").fill("")
    tab.press_button("See what would come")
    assert "Ask before force-pushing" in tab.text("[aria-labelledby=given]")


def test_an_empty_store_says_what_to_do(stranger, blank):
    blank.memcore("--workspace=gone", "remember", "Soon gone.")
    blank.memcore("drop-workspace", "gone", "--yes")
    blank.start()
    stranger.sign_in(blank)
    for page, words in [
        ("", "Nothing has been remembered yet"),
        ("concerns", "Nothing needs you"),
        ("notes", "No notes here"),
        ("sessions", "No session is on record"),
        ("try?prompt=hello", "Nothing would come"),
        ("nowhere", "no such page"),
    ]:
        stranger.open(page)
        assert words in stranger.text()


def test_the_command_opens_a_record_with_a_link_that_works_once(stranger, blank):
    opener = blank.dir / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$1" >"$HOME/opened"\n')
    opener.chmod(0o755)
    os.mkfifo(blank.dir / "opened")
    blank.environment["PATH"] = f"{blank.dir}:{os.defpath}"
    record = blank.memcore("remember", "Open me.")
    blank.start(record["id"][:8])
    link = (blank.dir / "opened").read_text().strip()
    stranger.goto(link)
    assert stranger.text("h1") == "Open me."
    assert stranger.goto(link).status == 401

    command = [*blank.inside, BUILT / "memcore", "--json", "ui", f"--port={blank.port}"]
    second = subprocess.run(command, cwd=blank.dir, env=blank.environment, capture_output=True)
    assert "--port" in json.loads(second.stderr)["error"]["hint"]
