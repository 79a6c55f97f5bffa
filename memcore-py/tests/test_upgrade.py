"""A store that release 1 wrote is upgraded on request."""

import shutil
from pathlib import Path

import memcore

FROZEN = Path(__file__).parents[2] / "memcore/tests/frozen/1/store.redb"


def test_an_upgrade_reports_both_formats(tmp_path: Path) -> None:
    shutil.copyfile(FROZEN, tmp_path / "store.redb")
    admin = memcore.Store(tmp_path).admin()
    assert admin.upgrade() == memcore.UpgradeReport(previous_format=1, format=2)
    assert admin.upgrade() == memcore.UpgradeReport(previous_format=2, format=2)
    assert admin.verify().ok
