import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from ui_harness import AXE, OFFLINE, Site, chromium, namespace, unavailable

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def inside():
    has_tools = shutil.which("unshare") and shutil.which("nsenter")
    if not has_tools or subprocess.run([*OFFLINE, "true"], capture_output=True).returncode:
        unavailable("this system gives no network namespace to run the browser in")
    with namespace() as words:
        yield words


@pytest.fixture(scope="session")
def browser(inside, tmp_path_factory):
    if not shutil.which("chromium") or not AXE.exists():
        unavailable("it needs Chromium, and axe-core, which `scripts/test ui` installs with npm")
    with chromium(inside, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture(scope="session")
def demo_store(inside, tmp_path_factory):
    site = Site(inside, tmp_path_factory.mktemp("demo"))
    site.fill()
    return site.store


@pytest.fixture
def blank(inside, tmp_path):
    """A site that has no store yet, and has not been started."""
    site = Site(inside, tmp_path)
    yield site
    site.stop()


@pytest.fixture
def site(blank, demo_store):
    shutil.copytree(demo_store, blank.store)
    blank.start()
    return blank


class Tab:
    """A browser's page, and all that went wrong in it."""

    def __init__(self, page):
        self.page, self.faults, self.requests = page, [], []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self.note_refusal)
        page.on("request", lambda request: self.requests.append(request.url))

    def __getattr__(self, name):
        return getattr(self.page, name)

    def note_refusal(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def sign_in(self, site):
        self.site = site
        self.goto(site.link)
        self.root = self.url

    def open(self, page="", /, **fields):
        response = self.goto(self.root + page + (f"?{urlencode(fields)}" if fields else ""))
        self.wait_for_scan()
        return response

    def wait_for_scan(self):
        # On a busy machine a scan is not quick, and the page shows what the one before found.
        while self.locator("[data-current=false], .spinner").count():
            self.wait_for_timeout(200)
            self.reload()

    def follow(self, locator):
        with self.expect_navigation() as navigation:
            locator.click()
        return navigation.value

    def press_button(self, name, within=None):
        return self.follow((within or self).get_by_role("button", name=name, exact=True))

    def text(self, selector="main"):
        return " ".join(self.locator(selector).inner_text().split())

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.locator(selector).all_inner_texts()]

    def open_fact(self, words):
        self.open("notes", q=words)
        self.follow(self.locator("a.headline").first)


@pytest.fixture(scope="session")
def context(browser):
    return browser.new_context(viewport={"width": 1280, "height": 900})


@pytest.fixture
def stranger(context):
    """A tab that has not signed in."""
    tab = Tab(context.new_page())
    yield tab
    tab.close()
    context.clear_cookies()
    assert tab.faults == []


@pytest.fixture
def tab(stranger, site):
    stranger.sign_in(site)
    return stranger
