"""Run in a network namespace of its own: a survey of 60 addresses, in the middle of which the way to them is lost."""

import socket
import subprocess
import sys
import threading
from collections import Counter

from tests.support.cli import run
from tests.support.site import Site, page

BLOCK = "10.99.0.0/24"


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def lose_the_network():
    ip(f"route del local {BLOCK} dev lo")
    if sys.argv[1] == "silence":
        ip(f"route add {BLOCK} dev lo")  # Packets leave, and nobody takes them.
    threading.Timer(6, ip, [f"route replace local {BLOCK} dev lo"]).start()


def home(request):
    if len(site.log) == 20:
        threading.Timer(0.02, lose_the_network).start()
    return page(close=True)


ip("link set lo up", "address add 10.98.0.1/32 dev lo", f"route add local {BLOCK} dev lo")
with Site(home) as site:
    site.listen_on(socket.create_server(("0.0.0.0", 8000)))
    settings = {"CONCURRENT_REQUESTS": 1, "DOWNLOAD_TIMEOUT": 0.5, "ROBOTSTXT_OBEY": False, "DOWNLOAD_DELAY": 0}
    starts = " ".join(f"http://10.99.0.{number}:8000/" for number in range(1, 61))
    result = run("crawl", "links", "-a", f"start={starts}", settings=settings | {"AUTOTHROTTLE_ENABLED": False})
print(result.code, dict(Counter(record["error"] for record in result.records)))
print(result.stderr, file=sys.stderr)
