"""Settling each kind of concern from the inbox, and undoing it."""

import time

from playwright.sync_api import expect

KINDS = ["relapse", "divergent", "stale", "proposal", "overlap", "due", "stranded"]


def card(tab, kind):
    return tab.locator(f"[data-kind={kind}]")


def open_kinds(site):
    return [concern["kind"] for concern in site.memcore("concerns", "--all")]


def live(site, *flags):
    return {record["path"]: record["text"] for record in site.memcore(*flags, "list")}


def undo(tab):
    tab.press_button("Undo")
    assert tab.text("#toast").startswith("Undone.")
    tab.wait_for_scan()


def test_the_inbox_has_the_commands_concerns_with_their_differences(tab, site):
    tab.open("concerns")
    assert tab.texts("article h2 .flag") == open_kinds(site) == KINDS
    assert tab.texts("[data-kind=divergent] del") == ["Podman,", "ten"]
    assert tab.texts("[data-kind=divergent] ins") == ["Docker,", "four"]
    assert tab.texts("[data-kind=proposal] :is(del, ins)") == ["debug", "upload"]

    tab.get_by_label("Workspace").select_option("billing")
    tab.press_button("Filter")
    assert tab.texts("article h2 .flag") == ["stale", "overlap"]
    tab.follow(tab.locator("#kinds a", has_text="overlap"))
    tab.follow(tab.locator("article h2 a"))
    link = tab.url
    tab.press_button("Dismiss")
    assert tab.goto(link).status == 404
    assert "no longer open" in tab.text()


def test_each_write_settles_its_concern_and_is_undone(tab, site):
    builder = ["--workspace=shop", "--agent=builder"]
    branch, billing = ["--workspace=shop", "--branch=podman"], ["--workspace=billing"]
    mobile = ["--workspace=mobile"]
    # The kind, the button, the text to type, a view, a path in it, and a word that it then has.
    steps = [
        ("relapse", "Forget A", None, builder, "release-notes.md", None),
        ("relapse", "Correct A…", "Ask the releaser.", builder, "release-notes.md", "Ask"),
        ("divergent", "Keep A", None, branch, "tests/setup.md", "Podman"),
        ("divergent", "Keep B", None, branch, "tests/setup.md", "Docker"),
        ("divergent", "Merge…", "Podman, four minutes.", branch, "tests/setup.md", "Podman, four"),
        ("stale", "Forget", None, billing, "tax-api.md", None),
        ("overlap", "Keep A", None, billing, "refund-times.md", None),
        ("overlap", "Keep B", None, billing, "refunds.md", None),
        # The note that was restored last is now the newer, and a merge takes its path.
        ("overlap", "Merge…", "Refunds take 3 to 5 days.", billing, "refunds.md", "3 to 5"),
        ("stranded", "Promote to workspace", None, mobile, "login-crash.md", "keyboard"),
        ("due", "Dismiss", None, mobile, "toolchain.md", "Node"),
    ]
    tab.open("concerns")
    for kind, button, text, view, path, word in steps:
        before = sorted(record["text"] for record in site.memcore(*view, "list"))
        if text:
            card(tab, kind).get_by_text(button).click()
            card(tab, kind).get_by_role("textbox").fill(text)
        tab.press_button("Save" if text else button, card(tab, kind))
        assert card(tab, kind).count() == 0, button
        assert kind not in open_kinds(site), button
        after = live(site, *view)
        assert word in after[path] if word else path not in after, button
        undo(tab)
        assert sorted(record["text"] for record in site.memcore(*view, "list")) == before, button
        # The undo is a write to the session, which is then no longer idle.
        assert card(tab, kind).count() == (kind != "stranded"), button


def test_an_approval_writes_the_change_and_is_undone(tab, site):
    tab.open("concerns")
    tab.press_button("Approve")
    assert "upload key" in live(site, "--workspace=mobile")["android/signing.md"]
    undo(tab)
    assert "debug key" in live(site, "--workspace=mobile")["android/signing.md"]


def test_what_cannot_be_reverted_waits_to_be_undone(tab, site):
    tab.open("concerns")
    buttons = {"proposal": "Reject", "due": "Confirm", "stranded": "Delete the session"}
    for kind, button in buttons.items():
        tab.press_button(button, card(tab, kind))
        assert card(tab, kind).count() == 0
        undo(tab)
        assert card(tab, kind).count() == 1

    # One that has been overtaken meanwhile is refused.
    tab.press_button("Delete the session")
    session = ["--workspace=mobile", "--agent=tester", "--session=nightly-412"]
    site.memcore(*session, "remember", "It woke up.", "--scope=session", "--path=late.md")
    tab.press_button("Confirm", card(tab, "stale"))
    while "stale" in open_kinds(site):
        time.sleep(0.5)
    assert "late.md" in live(site, *session)
    assert {"proposal", "due"} <= set(open_kinds(site))
    assert tab.press_button("Undo").status == 409

    # A stop does not lose a decision that is waiting.
    tab.open("concerns")
    tab.press_button("Reject")
    site.stop()
    assert "proposal" not in open_kinds(site)
    assert "debug key" in live(site, "--workspace=mobile")["android/signing.md"]


def test_a_stranded_session_is_deleted_with_its_notes(tab, site):
    tab.open("concerns")
    tab.press_button("Delete the session")
    site.stop()
    assert all(info["scope"]["kind"] != "session" for info in site.memcore("scopes"))


def test_a_stale_page_loses_neither_note_nor_what_was_typed(tab, site):
    tab.open("concerns")
    overlap = card(tab, "overlap")
    overlap.get_by_text("Merge…").click()
    overlap.get_by_role("textbox").fill("What I typed.")
    site.memcore("--workspace=billing", "forget", "refund-times.md")

    # The list stays as it is under the operator's hands, and says that it is out of date.
    expect(tab.get_by_text("The list has changed")).to_be_visible()
    keep_newer = overlap.get_by_role("button", name="Keep B").get_attribute("value")
    action = overlap.locator("form").first.evaluate("form => form.action")
    assert tab.press_button("Save", overlap).status == 409
    assert tab.get_by_label("What you typed").input_value() == "What I typed."
    post = "([url, call]) => fetch(url, {method: 'POST', body: new URLSearchParams({call})})"
    assert tab.evaluate(f"it => ({post})(it).then(it => it.status)", [action, keep_newer]) == 409
    assert "five business days" in live(site, "--workspace=billing")["refunds.md"]


def test_a_repositorys_branches_and_files_are_at_hand(stranger, blank):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    blank.run(*git, "init", "--initial-branch=main")
    blank.run(*git, "commit", "--allow-empty", "--message=Start")
    (blank.dir / "port.txt").write_text("80")
    blank.memcore("remember", "The port is in a file.", "--cite=port.txt")
    blank.run(*git, "switch", "--create", "spike")
    blank.memcore("remember", "Sharding is too slow.", "--path=spike.md")
    blank.run(*git, "switch", "main")
    blank.run(*git, "branch", "--delete", "spike")
    (blank.dir / "port.txt").write_text("443")
    blank.start()

    tab = stranger
    tab.sign_in(blank)
    tab.open("concerns")
    assert tab.texts("article h2 .flag") == ["stale", "stranded"]
    tab.press_button("Merge into workspace")
    assert "spike.md" in live(blank)
    undo(tab)
    assert "spike.md" not in live(blank)
    tab.press_button("Confirm")
    blank.stop()
    assert open_kinds(blank) == ["stranded"]
