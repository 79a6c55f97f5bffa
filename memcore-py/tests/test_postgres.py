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


@pytest.mark.parametrize("cancels", [False, True])
@pytest.mark.parametrize(("count", "pool_size"), [(100, 10), (300, 2)])
def test_more_transactions_than_threads_all_commit(url, count, pool_size, cancels):
    doomed = set(range(0, count, 3)) if cancels else set()
    one_is_inside = asyncio.Event()

    async def write(memory, number):
        async with memory.transaction() as tx:
            await tx.remember(f"note {number}", path=str(number))
            if number in doomed:
                one_is_inside.set()
                await asyncio.Event().wait()

    async def write_all():
        async with aio.Store(f"{url}&pool_size={pool_size}") as store:
            memory = store.memory(user="ann", agent="reviewer")
            tasks = [asyncio.create_task(write(memory, number)) for number in range(count)]
            # Some are cancelled inside their transaction, and some while they wait to begin it.
            if doomed:
                await one_is_inside.wait()
            for number in doomed:
                tasks[number].cancel()
            await asyncio.wait(tasks)
            for number in set(range(count)) - doomed:
                tasks[number].result()
            return {int(record.path) for record in await memory.list()}

    assert asyncio.run(write_all()) == set(range(count)) - doomed


def test_a_folder_is_copied_to_the_server(url, store, memory):
    record = memory.remember("Brokers survive.", scope="workspace")
    assert store.admin().copy(url).records == 1
    with memcore.Store(url) as copy:
        assert copy.memory(user="bob", workspace="shop").get(record.id) == record
