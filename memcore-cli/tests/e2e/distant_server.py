"""Runs the client, whose command line follows, against a server that is 100 ms away.

It runs inside the test's network namespace. Every round trip is delayed: that of the connection,
that of TLS, and the request's.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading

ROUND_TRIP, NEAR, FAR = 0.1, 7411, 7412


async def carry(reader, writer):
    loop = asyncio.get_running_loop()
    while data := await reader.read(1 << 16):
        loop.call_later(ROUND_TRIP / 2, writer.write, data)
    loop.call_later(ROUND_TRIP / 2, writer.close)


async def relay(reader, writer):
    await asyncio.sleep(ROUND_TRIP)
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", FAR)
    await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))


def main():
    loop = asyncio.new_event_loop()
    loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", NEAR))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    folder = os.environ["SERVER_FOLDER"]
    serve = (
        f"memcore --json --store=store serve --listen=127.0.0.1:{FAR} --tls-cert=cert --tls-key=key"
    )
    with subprocess.Popen(serve.split(), cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            assert json.loads(server.stdout.readline())["url"]
            init = ["memcore", "init", f"--store=https://127.0.0.1:{NEAR}"]
            subprocess.run(init, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
            return subprocess.run(sys.argv[1:]).returncode
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
