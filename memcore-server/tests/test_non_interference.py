"""Nothing written outside a view changes any byte that the server sends for that view."""

import random

import pytest

from memcore._native import operations

KINDS = ["session", "agent", "agent-global", "dir", "branch", "workspace", "user", "fleet"]
PATHS = ["a.md", "b.md", "infra", "infra/c.md"]
WORDS = ["broker", "restart", "cursor", "fleetup", "部署", "port"]
READS = [
    row
    for row in operations()["operations"]
    if row["served"] and row["authority"] == "read" and row["handle"] in ("memory", "feed")
]


def anyone(server, chance):
    client = server.client(
        chance.choice(["p", "p/q"]),
        user=chance.choice(["u", "u2"]),
        workspace=chance.choice(["acme", "acme", "acme-corp"]),
        fleet=chance.choice(["acme", "acme-corp"]),
        sees=KINDS,
    )
    return client.asking(
        branch=chance.choice(["b", "b/c"]),
        dir=chance.choice(["src", "src/api", "src2"]),
        session=client("sessions")["key"],
    )


def write(client, chance, kinds):
    """One random write that changes only a scope of these kinds. It may be refused."""
    draft = {"text": " ".join(chance.choices(WORDS, k=3)), "scope": chance.choice(kinds)}
    if chance.random() < 0.5:
        draft["path"] = chance.choice(PATHS)
    if chance.random() < 0.25:
        draft |= {"triggers": [chance.choice(WORDS)], "pinned": chance.random() < 0.5}
    visible, roll = client("memory/list"), chance.random()
    if not visible or roll < 0.4:
        response = client.post("memory/remember", **draft)
    elif roll < 0.5:
        response = client.post(
            "memory/forget", ids=chance.choice(visible)["id"], scope=draft["scope"]
        )
    else:
        response = client.post("memory/supersede", ids=chance.choice(visible)["id"], **draft)
    return [response.body] if response.status == 200 else []


def observe(client, probes):
    """Every read of the table, with each value of its argument, then the tools and the events."""
    ids = [each for probe in probes for each in (probe["id"], probe["fact"], probe["id"][:4])]
    values = {"id": ids, "ids": ids[::3], "path": PATHS, "query": WORDS, "text": WORDS}
    seen = []
    for row in READS:
        call, required = f"{row['handle']}/{row['name']}", row["request"]["required"]
        cases = [{name: value} for name in required for value in values[name]] or [{}]
        seen += [client.post(call, **arguments) for arguments in cases]
    for kind in KINDS:
        view = {"command": "view", "path": f"/memories/@{kind}"}
        seen.append(client.post("conversation/run", name="memory", input=view))
    for word in WORDS:
        seen.append(client.post("conversation/on", event={"kind": "prompt", "text": f"run {word}"}))
    for probe in probes:
        # A write's refusal is an answer too. The last step fails, so nothing is stored.
        steps = [
            {"call": "supersede", "ids": probe["id"], "text": "Probe.", "path": PATHS[0]},
            {"call": "count", "expect": -1},
        ]
        seen.append(client.post("transaction", steps=steps))
    return [(response.status, response.text) for response in seen]


@pytest.mark.parametrize("seed", range(2))
def test_random_writes_outside_a_view_change_nothing_that_it_is_sent(server, seed):
    chance = random.Random(seed)
    observer, *others = (anyone(server, chance) for _ in range(8))
    writers = chance.choices([observer] * 7 + others, k=25)
    probes = [record for writer in writers for record in write(writer, chance, KINDS)][-6:]
    before, in_view = observe(observer, probes), observer("memory/scopes")
    assert observer.texts()
    assert {200, 404} <= {status for status, _ in before}

    written = []
    for writer in chance.choices(others, k=60):
        own = {scope["kind"]: scope for scope in reversed(writer("memory/scopes"))}
        written += write(writer, chance, [kind for kind in KINDS if own[kind] not in in_view])
    assert len(written) > 20
    assert observe(observer, probes) == before
    for record in written:
        assert observer.post("memory/get", id=record["id"]).failure == (404, "NotFound")
