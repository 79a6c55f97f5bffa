"""What results and errors are in Python, where JSON has only strings and lists."""

import pickle
from datetime import datetime, timedelta, timezone

import pytest

import memcore


def test_fields_have_pythons_own_types(memory) -> None:
    at = datetime(1, 1, 1, 0, 0, 0, 1, timezone.utc)
    expires = datetime.max.replace(tzinfo=timezone.utc)
    span = timedelta(days=3, microseconds=7)
    metadata = {"at": "2026-03-01T00:00:00Z", "nested": [[1], {"big": 2**64 - 1}], "half": 0.5}
    record = memory.remember(
        "First line.\nSecond.",
        at=at,
        expires=expires,
        recheck_after=span,
        triggers=["deploy"],
        evidence=[{"command": "true"}],
        metadata=metadata,
    )
    assert (record.at, record.expires, record.recheck_after) == (at, expires, span)
    assert record.triggers == (memcore.Trigger("deploy", "literal"),)
    assert record.evidence == (memcore.Evidence(command="true", expect=""),)
    assert (record.metadata, record.headline) == (metadata, "First line. Second.")
    assert (record.scope.agent, record.scope.branch) == ("reviewer", None)
    assert pickle.loads(pickle.dumps(record)) == record


def test_an_error_has_its_hint_apart(memory) -> None:
    memory.remember("One.", path="a.md")
    with pytest.raises(memcore.ExistsError) as raised:
        memory.remember("Two.", path="a.md")
    error = raised.value
    assert error.hint
    assert str(error).endswith(f"; {error.hint}")
    assert pickle.loads(pickle.dumps(error)).hint == error.hint
    assert memcore.DeniedError("no").hint is None
