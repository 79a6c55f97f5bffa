"""Writes to a store until it is killed. It also forks a child, which only echoes its input."""

import itertools
import os
import sys
import threading

import memcore

memory = memcore.Store(sys.argv[1]).memory(agent="busy")
memory.remember("The store is now open for writing.")


def write():
    for number in itertools.count():
        memory.remember(f"Note {number}")


threading.Thread(target=write).start()
if os.fork() == 0:
    print("ready", flush=True)
    for line in sys.stdin:
        print(line, end="", flush=True)
    os._exit(0)
