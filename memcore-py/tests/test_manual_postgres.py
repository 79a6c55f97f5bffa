"""The manual's examples that need a server, on the one that `scripts/test postgres` starts."""

import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from manual import PAGES, ROOT
from manual_reader import Reader, needs_postgres

SERVER = os.environ.get("MEMCORE_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(SERVER is None, reason="run `scripts/test postgres`")


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """The manual's database `app`, which the role `keeper` owns, and a role `fleet` that has been
    granted nothing.
    """
    url = urlsplit(SERVER)
    psql = Path(
        subprocess.check_output([ROOT / "scripts/throwaway-postgres", "find"], text=True).strip(),
        "psql",
    )

    def administer(*statements):
        subprocess.run(
            [psql, SERVER, "--set=ON_ERROR_STOP=1"],
            input=";".join(statements),
            text=True,
            check=True,
        )

    roles = [f"CREATE ROLE {role} LOGIN PASSWORD '{url.password}'" for role in ["keeper", "fleet"]]
    administer(*roles, "CREATE DATABASE app OWNER keeper")
    settings = {
        "HOST": url.hostname,
        "PORT": url.port,
        "DATABASE": "app",
        "USER": "keeper",
        "PASSWORD": url.password,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # The server has no certificate. The library's own tests cover TLS.
    substitutes = {
        "db.example.com": f"{url.hostname}:{url.port}",
        "sslmode=verify-full": "sslmode=disable",
    }
    yield Reader(tmp_path, psql, substitutes=substitutes)
    administer("DROP DATABASE app WITH (FORCE)", "DROP ROLE keeper, fleet")


@pytest.mark.parametrize("page", [page for page in PAGES if needs_postgres(page)], ids=str)
def test_the_examples_run_and_print_what_is_shown(page, reader):
    reader.follow(page)
