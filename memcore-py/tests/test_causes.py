"""An error names what is really in the way."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import memcore

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and mount namespaces")

ON_A_SMALL_DISK = """
import os, subprocess, sys
import memcore
disk = sys.argv[1]
def mount(*arguments):
    subprocess.run(["mount", *arguments, disk], check=True)
def report(call, *arguments):
    try:
        call(*arguments)
        print("done")
    except memcore.StorageError as error:
        print(error)
mount("-t", "tmpfs", "-o", "size=3m", "small")
with memcore.Store(f"{disk}/store") as store:
    store.memory(agent="a").remember("Kept.")
    subprocess.run(f"cat /dev/zero > {disk}/filler", shell=True)
    report(store.memory(agent="a").remember, os.urandom(300_000).hex(" "))
    os.remove(f"{disk}/filler")
    store.memory(agent="b").remember("There is room again.")
mount("-o", "remount,ro")
with memcore.Store(f"{disk}/store") as store:
    memory = store.memory(agent="a")
    print(memory.list()[0].text)
    report(memory.remember, "Refused.")
    report(store.admin().purge)
    mount("-o", "remount,rw")
    report(memory.remember, "Stored.")
"""


def test_a_full_or_read_only_disk(tmp_path):
    apart = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*apart, "true"]).returncode:
        pytest.skip("this user may not mount a disk of its own")
    command = [*apart, sys.executable, "-c", ON_A_SMALL_DISK, tmp_path]
    packages = Path(memcore.__file__).parent.parent
    ran = subprocess.run(command, cwd=packages, stdout=subprocess.PIPE, text=True, check=True)
    full, read, write, purge, later = ran.stdout.splitlines()
    assert "is full" in full
    assert "is read-only" in write
    assert "is read-only" in purge
    assert (read, later) == ("Kept.", "done")


def test_a_suspended_writer_is_named_to_every_thread_behind_it(store, writer):
    writer.suspend_holding_the_lock()
    with memcore.Store(store.location, timeout=0.3) as impatient, ThreadPoolExecutor(4) as pool:
        remember = impatient.memory(agent="a").remember
        for write in [pool.submit(remember, f"Note {number}.") for number in range(4)]:
            assert isinstance(write.exception(), memcore.BusyError)
            assert f"process {writer.process.pid}, which is suspended" in str(write.exception())
