import pickle

import pytest

import memcore


def test_the_operators_handle_writes_in_a_read_only_scope_and_pickles_as_such(store, memory):
    store.admin().policy(memory.scope("workspace"), "read-only")
    with pytest.raises(memcore.DeniedError):
        memory.remember("Mine.", scope="workspace")
    operator = pickle.loads(pickle.dumps(store.admin().memory(workspace="shop")))
    assert operator.remember("The rule.", scope="workspace").author.operator
    assert repr(operator).startswith(f"{store!r}.admin().memory(")


def test_a_headline_is_one_short_line(memory):
    assert memory.remember("# Brokers\n\nThey\trestart.").headline == "Brokers They restart."
    assert memory.remember("Long.", summary="Short.").headline == "Short."
    assert len(memory.remember("word " * 100).headline) == 120


def test_handles_say_what_they_are(memory):
    assert repr(memory.tool()) == f"<Tool of {memory!r}>"
    with memory.transaction() as tx:
        assert repr(tx) == "<Transaction open>"
    assert repr(tx) == "<Transaction ended>"


@pytest.mark.parametrize("name", ["import_dir", "verify", "reindex"])
def test_progress(name, store, memory, colleague, tmp_path):
    (tmp_path / "notes").mkdir()
    for owner, word in [(memory, "one"), (colleague, "two")]:
        owner.remember(word)
        (tmp_path / f"notes/{word}.md").write_text(word)

    def run(progress):
        if name == "import_dir":
            return memory.import_dir(tmp_path / "notes", progress=progress)
        return getattr(store.admin(), name)(progress=progress)

    calls = []
    run(lambda done, total: calls.append((done, total, len(colleague.list()))))
    assert calls[-1][0] == calls[-1][1] >= 2
    with pytest.raises(ZeroDivisionError):
        run(lambda done, total: 1 / 0)
    with pytest.raises(TypeError, match="progress"):
        run("yes")
    assert store.admin().verify().ok
