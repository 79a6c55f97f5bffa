import os
import uuid

import pytest

from serving import UNHURRIED, Server


@pytest.fixture
def postgres():
    """A new schema on the server that `scripts/test postgres` starts, if that is running this."""
    url = os.environ.get("MEMCORE_TEST_POSTGRES")
    return url and f"{url}&schema=test_{uuid.uuid4().hex}"


@pytest.fixture
def server(tmp_path, postgres):
    with Server(tmp_path / "server", *UNHURRIED, store=postgres) as server:
        yield server
