"""Times a LangGraph search beside PostgresStore on the same server, for the `speed` benchmark.

Takes the server's URL and a number of items. Prints the seconds of each search as JSON: ours, then
theirs.
"""

import json
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langgraph.store.base import BaseStore, PutOp
from langgraph.store.postgres import PostgresStore
from psycopg import Connection
from psycopg.rows import dict_row

import memcore
from memcore.integrations.langgraph import MemcoreStore

ROUNDS, CALLS = 7, 10
ITEMS_A_USER, ITEMS_A_BATCH = 100, 500


def fill(store: BaseStore, items: int) -> None:
    """Users take turns, and a tenth of each one's items have each topic."""
    users = items // ITEMS_A_USER
    for first in range(0, items, ITEMS_A_BATCH):
        store.batch(
            PutOp(
                ("memories", f"user-{number % users}"),
                f"key-{number}",
                {
                    "text": f"Order {number} was left with the porter, as the customer asked.",
                    "topic": f"topic-{(number % users + number // users) % 10}",
                },
            )
            for number in range(first, min(first + ITEMS_A_BATCH, items))
        )


def race(
    stores: Sequence[BaseStore], prefix: tuple[str, ...], filter: dict[str, Any] | None
) -> list[float]:
    """Each store's mean seconds a search, in its median round."""
    times: list[list[float]] = [[] for _ in stores]
    for _ in range(ROUNDS):
        for store, own in zip(stores, times, strict=True):
            start = time.perf_counter()
            for _ in range(CALLS):
                if len(store.search(prefix, filter=filter, limit=10)) != 10:
                    raise RuntimeError(f"{store} did not fill the page")
            own.append((time.perf_counter() - start) / CALLS)
    return [statistics.median(own) for own in times]


def main(server: str, items: int) -> None:
    name = uuid4().hex
    location = f"{server}&schema=ours_{name}"
    # Filling a store in memory and copying it is quicker than a round trip an item.
    with memcore.Store.in_memory() as local:
        fill(MemcoreStore(local.memory(user="u", agent="a")), items)
        local.admin().backup(location)
    with (
        memcore.Store(location) as store,
        Connection.connect(
            server, autocommit=True, prepare_threshold=0, row_factory=dict_row
        ) as connection,
    ):
        connection.execute(f"CREATE SCHEMA theirs_{name}")
        connection.execute(f"SET search_path TO theirs_{name}")
        theirs = PostgresStore(connection)
        theirs.setup()
        fill(theirs, items)
        connection.execute("VACUUM ANALYZE")
        stores = [MemcoreStore(store.memory(user="u", agent="a")), theirs]
        results = [
            race(stores, ("memories",), None),
            race(stores, ("memories",), {"topic": "topic-3"}),
            race(stores, ("memories", "user-3"), None),
        ]
    print(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
