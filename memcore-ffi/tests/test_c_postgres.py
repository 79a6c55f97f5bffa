"""The C library, on the server that `scripts/test postgres` starts."""

import os
import uuid

import pytest

from drivers import C
from player import SCENARIOS, Player

SERVER = os.environ.get("MEMCORE_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(SERVER is None, reason="run `scripts/test postgres`")


class OnServer(C):
    """Opens the server in place of the scenarios' folder. There, identities must name a user."""

    def __init__(self, program, url):
        super().__init__(program)
        self.url = url

    def send(self, on, call, arguments, makes=None):
        instead = {"open": {"location": self.url}, "memory": {"user": "me"}}.get(call, {})
        return super().send(on, call, arguments | instead, makes)


@pytest.mark.parametrize(
    "name",
    [
        "a fact is corrected, never overwritten",
        "every field survives",
        "a transaction is whole or nothing",
        "a feed surfaces once and reports corrections",
        "a branch overlays and merges",
        "a grant is visited on purpose",
    ],
)
def test_two_processes_take_turns_on_one_schema(name, c_driver, tmp_path):
    url = f"{SERVER}&schema=c_{uuid.uuid4().hex}"
    with OnServer(c_driver, url) as one, OnServer(c_driver, url) as other:
        player = Player([one, other], tmp_path)
        player.play([*SCENARIOS[name], {"do": "admin.verify", "gives": {"problems": []}}])
    assert not (tmp_path / "store").exists()
