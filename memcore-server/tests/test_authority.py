"""Every row of the table of operations, with every kind of token."""

import time

import pytest

from memcore._native import operations
from serving import UNHURRIED, Client, Server

ROWS = {f"{row['handle']}/{row['name']}": row for row in operations()["operations"]}
PRIVATE, SHARED = "Zanzibar is the private word.", "Quokka is the shared word."
NO_TOKEN, DENIED, NOT_FOUND = (401, "Denied"), (403, "Denied"), (404, "NotFound")
# These need what the scene lacks. That the library says so shows that they were let through.
LACKING = {"admin/embed": (400, "InvalidInput")}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), *UNHURRIED) as server:
        yield server


@pytest.fixture(scope="module")
def strangers(server):
    """Those with no token in force. The ended ones were the operator's and an agent's."""
    terms = [["--operator=olga"], ["--user=ann", "--workspace=shop", "--any-agent"]]
    revoked = [server.shell.json("token", "create", *each) for each in terms]
    for made in revoked:
        assert Client(server.port, made["secret"]).request("GET", "/v1/token").status == 200
        server.shell.run("token", "revoke", made["token"]["id"])
    expired = [server.shell.json("token", "create", *each, "--expires=50ms") for each in terms]
    time.sleep(0.1)
    secrets = [None, "memcore_tk_" + "0" * 64, *(made["secret"] for made in revoked + expired)]
    return [Client(server.port, secret) for secret in secrets]


class Scene:
    """A workspace of its own, in which an owner has something for every call to name."""

    def __init__(self, server, folder):
        self.server, self.name, self.folder = server, folder.name, folder
        self.owner = self.client("owner")
        self.scope = {"kind": "workspace", "workspace": self.name}
        self.note = self.owner("memory/remember", text=PRIVATE, path="a.md")["id"]
        self.shared = self.owner("memory/remember", text=SHARED, scope="workspace")["id"]

    def client(self, agent, **terms):
        terms = {"user": self.name, "workspace": self.name} | terms
        return self.server.client(agent, **terms).asking(branch="b")

    def log(self):
        return self.server.operator("admin/log", workspace=self.name)

    def proposal(self):
        self.server.operator("admin/policy", scope=self.scope, mode="review", reviewers=[
            {"user": self.name, "agent": "owner"}
        ])  # fmt: skip
        return self.client("author")("memory/remember", text=PRIVATE, scope="workspace")["id"]

    def grant_to_owner(self):
        host = self.client("host")
        self.note = host("memory/remember", text=PRIVATE, path="a.md")["id"]
        return host("memory/grant", agent="owner")["id"]

    def concern(self):
        self.owner("memory/dispute", id=self.note, reason="Wrong.")
        return self.owner("memory/concerns")[0]["id"]

    def arguments(self, row):
        """Arguments with which the call succeeds, for whoever may make it."""
        handle, name = row["handle"], row["name"]
        given = {"grant": self.grant_to_owner()} if handle == "visit" else {}
        ids = {
            "approve": self.proposal,
            "reject": self.proposal,
            "revoke": lambda: self.owner("memory/grant", agent="guest")["id"],
            "revoke_token": lambda: self.server.client().id,
            "withdraw": lambda: self.owner(
                "memory/supersede", ids=self.shared, text=PRIVATE + "!", scope="agent", path="o.md"
            )["id"],
        }
        values = {
            "text": "Zanzibar or quokka?",
            "query": "Zanzibar quokka",
            "ids": [self.note],
            "path": "a.md",
            "reason": "Why not.",
            "to": "workspace",
            "agent": "owner",
            "event": {"kind": "started"},
            "name": "recall",
            "input": {"query": "Zanzibar quokka"},
            "scope": self.scope,
            "branch": self.scope | {"kind": "branch", "branch": "b"},
            "user": self.name,
            "workspace": self.name,
            "fingerprint": "0" * 12,
            **dict.fromkeys(["file", "folder", "location"], str(self.folder / "made")),
        }
        made = {"id": ids.get(name, lambda: self.note), "concern": self.concern}
        also = {"revert": ["id"], "create_token": ["user", "workspace"]}.get(name, [])
        for each in row["request"]["required"] + also:
            given[each] = made[each]() if each in made else values[each]
        return given


def attempt(client, row, arguments):
    if row["handle"] == "transaction":
        return client.post("transaction", steps=[{"call": row["name"], **arguments}])
    return client.post(f"{row['handle']}/{row['name']}", **arguments)


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_each_token_gets_only_what_its_authority_allows(row, server, strangers, tmp_path_factory):
    scene = Scene(server, tmp_path_factory.mktemp("scene"))
    arguments, is_operators = scene.arguments(row), row["authority"] == "operator"
    # They have the owner's names, as far as they can.
    tenant = scene.client("owner", workspace=f"{scene.name}-other")
    colleague = scene.client("colleague", writes=["agent"])
    reader = scene.client("owner", writes=[])
    before, tokens = scene.log(), server.operator("admin/tokens")

    for stranger in strangers:
        assert attempt(stranger, row, arguments).failure == NO_TOKEN
    if not is_operators or not row["served"]:
        assert attempt(server.operator, row, arguments).failure == DENIED
    if row["authority"] != "read" and row["handle"] != "conversation":
        assert attempt(reader, row, arguments).failure == DENIED
    names_a_record = {"id", "ids", "path", "grant", "concern"} & arguments.keys()

    def check_outsider(client, hidden):
        response = attempt(client, row, arguments)
        assert not any(text in response.text for text in hidden)
        if is_operators or not row["served"]:
            assert response.failure == DENIED
        elif names_a_record:
            assert response.failure == NOT_FOUND
        else:
            assert response.status in (200, 403)

    check_outsider(tenant, [PRIVATE, SHARED])
    assert (scene.log(), server.operator("admin/tokens")) == (before, tokens)
    check_outsider(colleague, [PRIVATE])
    for entry in scene.log():
        is_own = entry["scope"].get("agent") == "colleague"
        assert entry in before or is_own or entry["action"] == "invite"

    rightful = attempt(server.operator if is_operators else scene.owner, row, arguments)
    allowed = LACKING.get(f"{row['handle']}/{row['name']}", (200, None))
    assert rightful.failure == (allowed if row["served"] else DENIED), rightful.text
    assert not list(scene.folder.iterdir())


def test_nothing_that_names_a_file_or_a_location_is_served_or_described(server):
    paths = server.nobody.request("GET", "/v1/openapi.json").body["paths"]
    for call, row in ROWS.items():
        names_one = {"file", "folder", "location", "root"} & row["request"]["properties"].keys()
        assert not (names_one and row["served"]), call
        assert (f"/v1/{call}" in paths) == (row["served"] and row["handle"] != "transaction"), call


def test_the_routes_outside_the_table_need_a_token_too(server, strangers):
    routes = ["GET /v1/token", "GET /v1/changes", "POST /v1/sessions", "POST /mcp", "GET /metrics"]
    for stranger in strangers:
        for route in routes:
            assert stranger.request(*route.split()).failure == NO_TOKEN
    for path in ["/v1/changes", "/metrics"]:
        assert server.client().request("GET", path).failure == DENIED
    assert server.operator.post("sessions").failure == DENIED
    assert server.client().post("transaction/remember", text="Alone.").status == 400


def test_a_header_can_only_narrow_a_token(server):
    client = server.client(agents=["a", "b"], sees=["agent", "workspace"], writes=["agent"])
    assert client.post("memory/identity").failure == DENIED
    own = client.asking(agent="b")
    for name in ["agent", "user", "workspace", "fleet", "root"]:
        assert own.asking(**{name: "other"}).post("memory/identity").failure == DENIED
    wider = own.asking(sees="agent,workspace,user", writes="agent,workspace", home="user")
    assert wider("memory/identity") == own("memory/identity")
    assert wider.post("memory/remember", text="No.", scope="workspace").failure == DENIED
    assert own.asking(writes="none").post("memory/remember", text="No.").failure == DENIED
    assert [scope["kind"] for scope in own.asking(sees="agent")("memory/scopes")] == ["agent"]
    assert own.asking(untrustde="true").post("memory/remember", text="No.").status == 400

    wary = server.client(untrusted=True, frontmatter=False)
    text = "---\nsummary: Read\n---\nText."
    note = wary.asking(untrusted="false", frontmatter="true")("memory/remember", text=text)
    assert (note["untrusted"], note["summary"]) == (True, None)


def test_an_operators_token_is_named_in_the_log_and_makes_no_other_operator(server):
    client = server.client(workspace="named")
    server.operator("admin/erase", id=client("memory/remember", text="Soon gone.")["id"])
    actor = server.operator("admin/log", workspace="named")[-1]["actor"]
    assert actor == {"user": "olga", "agent": None, "operator": True}
    assert client.request("GET", "/v1/token").body["by"] == "olga"
    assert server.operator.post("admin/create_token", operator="oscar").failure == DENIED
