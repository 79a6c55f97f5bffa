"""Checked by mypy and never run: the twin must keep the blocking API's types. An unneeded ignore is
an error.
"""

from typing_extensions import assert_type

from memcore import Delivery, Hit, Record, aio


async def use() -> None:
    async with aio.Store("memory") as store:
        memory = assert_type(store.memory(agent="reviewer"), aio.Memory)
        assert_type(await memory.remember("text", scope="agent"), Record)
        assert_type(await memory.recall("text", 3), list[Hit])
        assert_type(await memory.feed().surface("text"), Delivery)
        async with memory.transaction() as tx:
            assert_type(await tx.list(), list[Record])
        await memory.remember("text", scope="everyone")  # type: ignore[arg-type]
        await memory.remember("text", colour="red")  # type: ignore[call-arg]
        store.memory(agent=1)  # type: ignore[arg-type]
