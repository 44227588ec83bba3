"""Move the benchmark into a network namespace that has only loopback, so that no peer can reach another machine."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_MARK = "CRAWLERPROJ_BENCHMARK_ISOLATED"
_UNSHARE = ["unshare", "--net", "--map-root-user"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def is_isolated() -> bool:
    return _MARK in os.environ


def restart_isolated() -> None:
    """Start this command again in a namespace of its own. Returns only where the system does not allow that."""
    probe = [*_UNSHARE, sys.executable, __file__]
    if shutil.which("unshare") and subprocess.run(probe, capture_output=True, check=False).returncode == 0:
        os.execvpe("unshare", [*_UNSHARE, sys.executable, *sys.orig_argv[1:]], os.environ | {_MARK: "1"})
    print("No network namespace is to be had here; only their options keep the peers on loopback.", file=sys.stderr)


def bring_loopback_up() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


if __name__ == "__main__":
    bring_loopback_up()
