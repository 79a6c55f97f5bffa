"""Two servers before one PostgreSQL."""

import http.client
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import UNHURRIED, Client, Server

CLIENTS, WRITES = 50, 8


@pytest.fixture
def servers(postgres, tmp_path):
    if not postgres:
        pytest.skip("`scripts/test postgres` runs this")
    with (
        Server(tmp_path, *UNHURRIED, store=postgres) as one,
        Server(tmp_path, *UNHURRIED, store=postgres) as other,
    ):
        yield one, other


def test_no_acknowledged_write_is_lost_or_repeated_while_one_is_killed(servers):
    doomed, survivor = servers
    secrets = [survivor.client(f"agent-{number}").secret for number in range(CLIENTS)]
    done, lock, seen = itertools.count(1), threading.Lock(), Counter()

    def write(secret, text, scope, ports):
        # With `repeat`, only the key keeps a retry from making a second record.
        for port in itertools.chain(ports, itertools.repeat(survivor.port, 5)):
            client = Client(port, secret).once(text)
            try:
                response = client.post("memory/remember", text=text, scope=scope, repeat=True)
            except (OSError, http.client.HTTPException) as failure:
                with lock:
                    seen["cut off"] += not isinstance(failure, ConnectionRefusedError)
                continue
            if response.status == 200:
                return response.body["id"]
        raise AssertionError(f"{text} was never acknowledged")

    def work(number):
        acknowledged = {}
        for count in range(WRITES):
            text, scope = f"{number} {count}", ["agent", "workspace"][count % 2]
            ports = [doomed.port, survivor.port][:: 1 if number % 3 else -1]
            acknowledged[text] = write(secrets[number], text, scope, ports)
            # A kill seldom falls between a commit and its answer, so some answers count as lost.
            if count % 4 == 0:
                assert write(secrets[number], text, scope, ports[::-1]) == acknowledged[text]
            if next(done) == CLIENTS * WRITES // 3:
                doomed.process.kill()
        return acknowledged.items()

    with ThreadPoolExecutor(CLIENTS) as pool:
        acknowledged = sorted(itertools.chain(*pool.map(work, range(CLIENTS))))
    assert seen["cut off"] > 0, "the kill met no request under way"
    operator = survivor.operator
    scopes = [info["scope"] for info in operator("admin/scopes")]
    stored = [record for scope in scopes for record in operator("admin/list", scope=scope)]
    assert sorted((record["text"], record["id"]) for record in stored) == acknowledged
    assert len(acknowledged) == len(operator("admin/log")) == CLIENTS * WRITES
    assert operator("admin/verify")["problems"] == []


def test_a_session_its_mark_and_a_revocation_hold_on_both(servers):
    one, other = servers
    client = one.client()
    key = client("sessions")["key"]
    elsewhere = Client(other.port, client.secret).asking(session=key)
    assert not elsewhere("memory/remember", text="Before.")["untrusted"]
    client.asking(session=key)("conversation/distrust")
    assert elsewhere("memory/remember", text="After.")["untrusted"]
    one.operator("admin/remove_user", user="ann")
    assert elsewhere.post("memory/list").failure == (401, "Denied")
