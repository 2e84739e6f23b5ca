# SPDX-License-Identifier: GPL-2.0
"""demo-hold.py ADDRESS COUNT: holds HTTP connections open, and tries them at each input line."""

import signal
import sys
from collections import Counter
from http.client import HTTPConnection, HTTPException


def server_of(connection: HTTPConnection) -> str:
    connection.request("GET", "/")
    return connection.getresponse().read().decode().strip()


def has_broken(connection: HTTPConnection, server: str) -> bool:
    try:
        return server_of(connection) != server
    except (OSError, HTTPException):
        return True


def main(address: str, count: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    connections = [HTTPConnection(address, timeout=10) for _ in range(count)]
    servers = [server_of(connection) for connection in connections]
    for connection in connections:
        connection.auto_open = False  # a new connection would hide a broken one
    shares = ", ".join(f"{n} on {name}" for name, n in sorted(Counter(servers).items()))
    print(f"holding {count} connections open: {shares}", flush=True)
    for _ in sys.stdin:
        broken = sum(map(has_broken, connections, servers))
        print(f"{count} connections held, {broken} broke", flush=True)


main(sys.argv[1], int(sys.argv[2]))
