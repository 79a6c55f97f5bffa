"""axe-core on every page and state, in both themes and at a phone's width."""

from ui_harness import AXE

RUN = """axe.run({resultTypes: ["violations"]}).then(results => results.violations.map(
    it => [it.impact, it.id, it.nodes.map(node => node.html).slice(0, 3)]))"""


def test_no_page_has_a_serious_fault_or_overflows(tab):
    found = []

    def check():
        tab.evaluate(AXE.read_text())
        tab.locator("details:not([name])").evaluate_all("all => all.forEach(it => it.open = true)")
        for scheme, width in [("light", 1280), ("dark", 360)]:
            tab.emulate_media(color_scheme=scheme)
            tab.set_viewport_size({"width": width, "height": 900})
            faults = [it for it in tab.evaluate(RUN) if it[0] in ("serious", "critical")]
            if tab.evaluate("document.documentElement.scrollWidth") > width:
                faults.append("overflows")
            found.extend((tab.title(), scheme, fault) for fault in faults)

    view = "workspace=shop&agent=builder"
    pages = ["", "?workspace=mobile", "concerns", "notes?workspace=shop", "nowhere", "sessions"]
    for page in [*pages, f"notes?as=1&{view}&q=fleetup", f"try?{view}&prompt=fleetup+deploys"]:
        tab.open(page)
        check()
    tab.open("sessions")
    tab.follow(tab.get_by_text("7c41e9a2"))
    check()
    tab.open_fact("redis")
    tab.press_button("Pin")
    tab.get_by_text("Triggers…").click()
    check()
    tab.open_fact("podman")
    tab.get_by_text("Correct…").click()
    check()
    tab.press_button("Sign out")
    check()
    assert found == []

    # The check can fail.
    tab.evaluate("document.querySelector('main').append(document.createElement('button'))")
    check()
    assert "button-name" in str(found)


def test_a_concern_is_settled_by_keyboard_alone(tab):
    tab.open("concerns")
    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.textContent") == "Skip to the content"
    tab.keyboard.press("j")
    for _ in range(20):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.textContent") == "Correct A…":
            break
    tab.keyboard.press("Enter")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Control+A")
    tab.keyboard.type("Ask the releaser.")
    with tab.expect_navigation():
        tab.keyboard.press("Control+Enter")
    assert tab.text("#toast").startswith("Corrected.")
