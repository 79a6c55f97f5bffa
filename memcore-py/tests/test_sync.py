"""Two stores that share a folder."""

import asyncio
from pathlib import Path

import pytest

import memcore
import memcore.aio


def test_a_note_and_its_forgetting_travel(tmp_path: Path) -> None:
    ann, bob = (memcore.Store(tmp_path / name).memory(workspace="shop") for name in ["ann", "bob"])
    folder = tmp_path / "notes"
    ann.remember("Deploys stop on Fridays.", path="deploys.md", scope="workspace", pinned=True)
    assert ann.sync_dir(folder, dry_run=True).written == ("deploys.md",)
    assert not folder.exists()
    ann.sync_dir(str(folder), "workspace")

    assert bob.sync_dir(folder, take_in=False).left == ("deploys.md",)
    report = bob.sync_dir(folder)
    assert report.added == ("deploys.md",)
    pin = memcore.Directive(path="deploys.md", kind="pin", text="Deploys stop on Fridays.")
    assert report.directives == (pin,)

    (folder / "deploys.md").unlink()
    assert bob.sync_dir(folder, prune=True).forgotten == ("deploys.md",)
    assert ann.sync_dir(folder).forgotten == ("deploys.md",)
    with pytest.raises(memcore.InvalidInputError):
        ann.sync_dir(folder, prune=True, take_in=False)


def test_a_coroutine_can_sync(tmp_path: Path) -> None:
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/tests.md").write_text("The tests need Docker.")

    async def sync() -> memcore.SyncReport:
        async with memcore.aio.Store(tmp_path / "store") as store:
            return await store.memory(workspace="shop").sync_dir(tmp_path / "notes")

    assert asyncio.run(sync()).added == ("tests.md",)
