"""The scope that spans workspaces and users."""

import asyncio
import json
import pickle
import subprocess

import pytest

import memcore
from memcore import Scope, aio


def test_a_fact_crosses_workspaces_and_users(store):
    shop = store.memory(user="me", workspace="shop", fleet="acme")
    blog = store.memory(user="ann", workspace="blog", fleet="acme")
    record = shop.promote(shop.remember("Pin Node 22.", scope="workspace"), "fleet")
    assert record.scope == Scope("fleet", fleet="acme") == blog.scope("fleet")
    assert pickle.loads(pickle.dumps(record.scope)).fleet == "acme"
    blog.supersede(record, "Pin Node 24.")
    assert [each.text for each in store.admin().list(record.scope)] == ["Pin Node 24."]
    assert len(store.memory(**blog.identity).list()) == 1
    assert len(store.admin().memory(fleet="acme").list()) == 1

    outsider = store.memory(user="me", workspace="wiki")
    assert not outsider.list()
    assert "fleet" not in outsider.identity
    with pytest.raises(memcore.InvalidInputError, match="fleet"):
        Scope("fleet")


def test_asyncio_takes_it_too(tmp_path):
    async def write():
        async with aio.Store(tmp_path / "store") as store:
            return await store.memory(fleet="acme").remember("Pin Node 22.", scope="fleet")

    assert asyncio.run(write()).scope.fleet == "acme"


def test_identity_from_git_has_the_fleet_that_was_joined(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    top = tmp_path / "shop"
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", top], check=True)
    assert "fleet" not in memcore.identity_from_git(top)
    (top / ".git/memcore.json").write_text(json.dumps({"workspace": "shop", "fleet": "acme"}))
    assert memcore.identity_from_git(top)["fleet"] == "acme"
