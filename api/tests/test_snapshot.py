import pytest

from snapshot import check


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.delenv("UPDATE_API", raising=False)
    file = tmp_path / "surface.txt"
    file.write_text("b\nc\n")
    return file


@pytest.mark.parametrize("update", ["", "1"])
@pytest.mark.parametrize("found", ["b", "bd"], ids=["removed", "changed"])
def test_a_promised_line_is_never_dropped(file, found, update, monkeypatch):
    monkeypatch.setenv("UPDATE_API", update)
    with pytest.raises(AssertionError, match="\n- c"):
        check(file, found)
    assert file.read_text() == "b\nc\n"


def test_a_new_line_fails_until_it_is_promised(file, monkeypatch):
    with pytest.raises(AssertionError, match=r"\n\+ a"):
        check(file, "cab")
    monkeypatch.setenv("UPDATE_API", "1")
    check(file, "cab")
    assert file.read_text() == "a\nb\nc\n"
