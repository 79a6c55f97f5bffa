"""On the server that `scripts/test postgres` starts."""

import asyncio
import multiprocessing
import os
import uuid
from urllib.parse import urlsplit

import pytest

import memcore
from memcore import aio
from test_processes import in_forked_children

SERVER = os.environ.get("MEMCORE_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(SERVER is None, reason="run `scripts/test postgres`")


@pytest.fixture
def url():
    return f"{SERVER}&schema=py_{uuid.uuid4().hex}"


@pytest.fixture
def remote(url):
    with memcore.Store(url) as store:
        yield store.memory(user="ann", workspace="shop", agent="reviewer")


def test_forked_children_use_connections_of_their_own(remote):
    remote.remember("", path="log.md")
    transaction = remote.transaction()
    transaction.remember("The parent's.", path="parent.md")

    def insert_ten(child):
        with pytest.raises(memcore.InvalidInputError, match="before a fork"):
            transaction.commit()
        for line in range(10):
            command = {"command": "insert", "path": "/memories/log.md", "insert_line": 0}
            assert not remote.tool().run(command | {"insert_text": f"{child}.{line}"}).is_error

    in_forked_children(insert_ten, 8)
    assert transaction.read("log.md").text == ""
    assert len(set(remote.read("log.md").text.splitlines())) == 80


def write_a_note(memory):
    memory.remember("From a spawned child.")


def test_a_handle_reaches_a_spawned_child_and_never_shows_its_password(url, remote):
    child = multiprocessing.get_context("spawn").Process(target=write_a_note, args=(remote,))
    child.start()
    child.join()
    assert [record.text for record in remote.list()] == ["From a spawned child."]

    with memcore.Store(url) as store:
        assert store.location.startswith("postgres://tester@127.0.0.1")
        assert (
            urlsplit(url).password not in f"{store.location} {store!r} {store.admin()!r} {remote!r}"
        )
        with pytest.raises(memcore.InvalidInputError, match="no default user"):
            store.memory(agent="reviewer")


def test_tasks_share_the_pool(url):
    async def write_and_list():
        async with aio.Store(f"{url}&pool_size=3") as store:
            memory = store.memory(user="ann", agent="reviewer")
            await asyncio.gather(*(memory.remember(f"note {number}") for number in range(20)))
            return await memory.list()

    assert len(asyncio.run(write_and_list())) == 20


def test_a_folder_is_copied_to_the_server(url, store, memory):
    record = memory.remember("Brokers survive.", scope="workspace")
    assert store.admin().copy(url).records == 1
    with memcore.Store(url) as copy:
        assert copy.memory(user="bob", workspace="shop").get(record.id) == record
