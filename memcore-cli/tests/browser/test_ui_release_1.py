"""The web view on stores of release 1, before their upgrade and after."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect
from ui_harness import ROOT, unavailable

SCRIPT = ROOT / "scripts/throwaway-postgres"


@pytest.fixture
def release_1():
    """The URL of a store that release 1 wrote. A Unix socket reaches it from the namespace."""
    found = subprocess.run([SCRIPT, "find"], capture_output=True, text=True)
    if found.returncode:
        unavailable("PostgreSQL is not installed")
    programs, folder = Path(found.stdout.strip()), Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    subprocess.run([SCRIPT, "init", folder, "dummy"], check=True)
    url = f"postgres://tester:dummy@/postgres?host={folder}"
    command = [SCRIPT, "run", folder, "5432", "-h", ""]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while subprocess.run([programs / "pg_isready", "--quiet", "--dbname", url]).returncode:
                assert server.poll() is None
                time.sleep(0.1)
            load = ["--quiet", "--file", ROOT / "memcore/tests/frozen/1/postgres.sql"]
            subprocess.run([programs / "psql", url, *load], check=True, capture_output=True)
            yield f"{url}&schema=frozen"
        finally:
            server.send_signal(3)
    shutil.rmtree(folder)


def test_it_follows_and_changes_a_store_on_postgres(release_1, stranger, blank):
    blank.environment.update(MEMCORE_STORE=release_1, MEMCORE_USER="tester")
    blank.start()
    tab = stranger
    tab.sign_in(blank)
    assert "dummy" not in tab.content()
    for word in ["zeppelins", "gondolas"]:
        tab.open()
        record = blank.memcore("--workspace=hangar", "remember", f"We keep {word}.")
        expect(tab.locator(".events li").first).to_contain_text(word)
        tab.open_fact(word)
        tab.press_button("Pin")
        assert blank.memcore("--workspace=hangar", "show", record["path"])["pinned"]
        for page in ["concerns", "notes", "sessions", "try?workspace=hangar"]:
            assert tab.open(page).status == 200
        blank.memcore("upgrade")
    blank.stop()


def test_looking_at_a_folder_of_release_1_does_not_upgrade_it(stranger, blank):
    Path(blank.store).mkdir(mode=0o700)
    shutil.copy(ROOT / "memcore/tests/frozen/1/store.redb", blank.store)
    blank.start()
    stranger.sign_in(blank)
    for page in ["", "concerns", "notes"]:
        assert stranger.open(page).status == 200
    blank.stop()
    assert blank.memcore("upgrade")["previous_format"] == 1
