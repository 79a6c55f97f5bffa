"""Who gets in, what another origin can do, and what a note's text can."""

import json
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect
from ui_harness import BUILT

HOSTILE = (
    "\"'></textarea></title><img src=x onerror=alert(1)><script>alert(2)<\u2215script>&lt;{{7*7}}"
)
LONG = HOSTILE + "\n<script>alert(3)</script> ![](http://127.0.0.1:1/a.png) \u202eevil \x1b[2J"

OTHER_ORIGIN = """
import http.server
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<p>cookies: {self.headers['Cookie']}</p>".encode())
    def log_message(self, *_):
        pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page)
print(server.server_port, flush=True)
server.serve_forever()
"""


def test_nothing_is_shown_without_the_link(stranger, site):
    tab = stranger
    tab.sign_in(site)
    root = urlsplit(tab.root).path
    tab.press_button("Sign out")
    for path in ["/", "/?key=wrong", "/notes", f"{root}notes", f"{root}concerns"]:
        status, headers, body = site.request("GET", path, {"Cookie": "memcore=guess"})
        assert (status, "set-cookie" in headers) == (401, False)
        assert not any(secret in body for secret in [root, site.store, "shop"])
    assert "default-src 'none'" in headers["content-security-policy"]

    # A link from an earlier run leads to the same page, once the new link has been pasted.
    tab.goto(f"{site.origin}/0123456789abcdef/notes?q=redis")
    tab.get_by_label("Link or token").fill(site.link)
    tab.press_button("Sign in")
    assert tab.url == f"{tab.root}notes?q=redis"

    agents_shell = {**site.environment, "CLAUDE_CODE_CHILD_SESSION": "1"}
    command = [*site.inside, BUILT / "memcore", "ui", "--port=0", "--no-open"]
    refused = subprocess.run(command, env=agents_shell, cwd=site.dir, capture_output=True)
    assert (refused.returncode, refused.stdout) == (4, b"")


def test_only_an_operators_token_in_force_signs_in(stranger, site):
    def sign_in(*terms):
        made = site.memcore("token", "create", *terms)
        stranger.goto(site.origin)
        stranger.get_by_label("Link or token").fill(made["secret"])
        return made, stranger.press_button("Sign in").status

    assert sign_in("--workspace=shop", "--user=me", "--agents=builder")[1] == 401
    made, status = sign_in("--operator=on-call")
    assert status == 200
    stranger.root = stranger.url
    stranger.open_fact("redis")
    stranger.press_button("Pin")
    assert site.memcore("--workspace=shop", "log")[-1]["actor"]["user"] == "on-call"
    site.memcore("token", "revoke", made["token"]["id"])
    assert stranger.press_button("Unpin").status == 401
    assert site.memcore("--workspace=shop", "show", "infra/cache.md")["pinned"]


def test_another_origin_can_neither_read_nor_write(tab, site):
    record = site.memcore("--workspace=shop", "show", "infra/cache.md")
    action = f"{tab.root}facts/{record['fact']}"
    fields = {"action": "forget", "version": record["id"]}
    command = [*site.inside, sys.executable, "-c", OTHER_ORIGIN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as other:
        try:
            # Another port of the same host is the same site, so its requests carry our cookie.
            tab.goto(f"http://127.0.0.1:{other.stdout.readline().strip()}/")
            assert tab.text("p") == "cookies: None"
            read = "url => fetch(url, {credentials: 'include'}).then(it => it.text(), () => null)"
            assert tab.evaluate(read, tab.root) is None
            with tab.expect_response(tab.root) as framed:
                tab.evaluate("url => { document.body.innerHTML = `<iframe src=${url}>` }", tab.root)
            assert framed.value.status == 403
            inputs = "".join(f"<input name={name} value={it}>" for name, it in fields.items())
            form = f"<form method=post action={action}>{inputs}<button>Go</button></form>"
            tab.evaluate("form => { document.body.innerHTML = form }", form)
            assert tab.press_button("Go").status == 403
        finally:
            other.kill()
    tab.faults.clear()

    (cookie,) = tab.context.cookies()
    assert cookie["httpOnly"]
    ours = {"Cookie": f"memcore={cookie['value']}"}
    path, body = urlsplit(action).path, urlencode(fields)
    assert site.request("GET", path, {**ours, "Host": f"rebound.example:{site.port}"})[0] == 403
    for origin in [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]:
        assert site.request("POST", path, {**ours, **origin}, body)[0] == 403
    assert site.request("GET", f"{path}?{body}", ours)[0] == 200
    assert site.memcore("--workspace=shop", "show", "infra/cache.md")["id"] == record["id"]
    assert site.request("POST", path, {**ours, "Origin": site.origin}, body)[0] == 303


def fill_with_hostile_text(site):
    names = ["user", "workspace", "branch", "dir", "agent", "session", "fleet"]
    flags = [f"--{name}={HOSTILE}\u202e" for name in names]
    fields = [
        *(f"--{name}={HOSTILE}" for name in ["summary", "kind", "trigger", "situation"]),
        f"--metadata={json.dumps({HOSTILE: HOSTILE})}",
    ]
    evidence = {"evidence": [{"command": HOSTILE, "expect": HOSTILE}]}
    text = f"---\n{json.dumps(evidence)[1:-1].replace(chr(34), '', 2)}\n---\n{LONG}"
    for scope in ["session", "agent", "dir", "branch", "user", "fleet", "workspace"]:
        place = [f"--scope={scope}", f"--path={HOSTILE}.md"]
        record = site.memcore(*flags, "remember", *place, *fields, "--", text)
    assert record["evidence"]
    hooked = [flag for flag in flags if not flag.startswith("--session")]
    site.hook(hooked, HOSTILE, "SessionStart", source="startup")
    site.hook(hooked, HOSTILE, "UserPromptSubmit", prompt=HOSTILE)
    record = site.memcore(*flags, "supersede", record["id"], "--scope=workspace", *fields, LONG)
    site.memcore(*flags, "dispute", record["id"], HOSTILE)
    site.memcore(*flags[:2], "policy", "review")
    site.memcore(*flags, "remember", "--scope=workspace", *fields, f"{LONG} proposed")
    return record


def test_hostile_text_in_every_field_and_name_stays_text(stranger, blank):
    record = fill_with_hostile_text(blank)
    blank.start()
    tab = stranger
    tab.sign_in(blank)
    fields = ["q", "prompt", "file", "kind", "prefix", "workspace", "agent", "at", "since", "in"]
    echo = urlencode(dict.fromkeys(fields, HOSTILE))
    pages = ["", "concerns", "notes", "sessions", "try", "session", "facts/x", "/example.com"]
    queue = [tab.root + page for page in pages[:5]] + [f"{tab.root}{it}?{echo}" for it in pages]
    queue.append(f"{tab.root}notes?{urlencode({'q': HOSTILE})}")
    seen, shapes, with_text = set(queue), [], set()
    while queue:
        url = queue.pop(0)
        status = tab.goto(url).status
        tab.wait_for_scan()
        assert status == 200 or (echo in url and status < 500), url
        assert tab.locator("img:not(.brand img), script:not([src]), [onerror]").count() == 0, url
        shown = tab.locator("main").inner_text()
        assert "\u202e" not in shown, url
        if "<img src=x" in shown:
            with_text.add(urlsplit(url).path.split("/")[2])
        for link in tab.locator("a").evaluate_all("all => all.map(it => it.href.split('#')[0])"):
            assert link.startswith(tab.root), url
            # Two links of each shape are enough.
            parts = urlsplit(link)
            keys = [pair.partition("=")[0] for pair in parts.query.split("&")]
            shape = (parts.path.split("/")[2], parts.path.count("/"), keys)
            if link not in seen and shapes.count(shape) < 2 and echo not in url:
                seen.add(link)
                shapes.append(shape)
                queue.append(link)
    assert with_text >= {"", "concerns", "notes", "facts", "sessions", "session", "try"}
    assert all(url.startswith(blank.origin) for url in tab.requests)

    # What is spelled out on the page goes through a form unchanged.
    tab.open(f"facts/{record['id']}")
    assert "\\u{202e}evil \\u{1b}[2J" in tab.text("#text")
    for drawer, button in [("Correct…", "Save the correction"), ("Triggers…", "Save the triggers")]:
        tab.get_by_text(drawer).click()
        tab.press_button(button)
        expect(tab.locator("#toast")).to_contain_text("Nothing changed")
