import asyncio
import pickle

import pytest

import memcore
import memcore.aio


@pytest.fixture
def concern(memory):
    memory.remember("The API is on port 8080.", scope="workspace")
    memory.remember("The API listens on port 9090.", scope="workspace")
    (found,) = memory.concerns()
    return found


def test_a_concern_is_a_value_and_is_dismissed(store, memory, concern):
    admin = store.admin()
    assert (concern.kind, len(concern.records)) == ("overlap", 2)
    assert {pickle.loads(pickle.dumps(concern))} == set(admin.concerns(workspace="shop"))
    assert admin.concerns(workspace="other") == []
    with pytest.raises(memcore.DeniedError):
        memory.as_untrusted().dismiss(concern)
    with pytest.raises(TypeError, match="a str or a Concern"):
        memory.dismiss(concern.records[0])
    assert memory.dismiss(concern).kind == "workspace"
    assert admin.concerns() == []
    admin.revert(concern.id)
    assert memory.concerns() == [concern]


def test_a_call_names_a_method_and_its_arguments(memory, concern):
    arguments = dict(concern.calls[0])
    getattr(memory, arguments.pop("call"))(**arguments, text="The API is on port 9090.")
    assert (len(memory.list()), memory.concerns()) == (1, [])


def test_aio(memory, concern):
    async def settle():
        handle = memcore.aio.Memory(memory)
        await handle.dismiss((await handle.concerns())[0].id)
        return await handle.concerns()

    assert asyncio.run(settle()) == []
