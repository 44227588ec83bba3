"""Install and find the other programs that the benchmark runs. They live in .tools/, apart from the crawler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.cli import ROOT

PEERS = Path(__file__).with_name("peers")
_VENV = ROOT / ".tools" / "benchmark-peers"
# Where Debian's golang-golang-x-net-dev puts the HTML parser.
_DEBIAN_GOPATH = "/usr/share/gocode"


def install_packages(packages: set[str]) -> None:
    # It names what it cannot install, and whatever needs that fails in its turn.
    subprocess.run([ROOT / "scripts" / "install-packages", *sorted(packages)], check=False)


def install_python_peers() -> None:
    wanted, installed = PEERS / "requirements.txt", _VENV / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    print(f"Installing the peers into {_VENV}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", _VENV], check=True)
    subprocess.run(
        [peer_program("python"), "-I", "-m", "pip", "install", "--quiet", "--requirement", wanted], check=True
    )
    shutil.copy(wanted, installed)


def peer_program(name: str) -> Path:
    return _VENV / "bin" / name


def pinned_version(package: str) -> str:
    pins = (PEERS / "requirements.txt").read_text().split()
    return next(pin.partition("==")[2] for pin in pins if pin.startswith(package))


def build_go(source: Path, folder: Path) -> Path | None:
    """The built program, or None without Go and its HTML parser. Nothing is downloaded."""
    gopath = [*filter(None, os.environ.get("GOPATH", "").split(os.pathsep)), _DEBIAN_GOPATH]
    if not shutil.which("go") or not any(Path(root, "src/golang.org/x/net/html").is_dir() for root in gopath):
        return None
    program = folder / "go-crawler"
    env = os.environ | {"GO111MODULE": "off", "GOTOOLCHAIN": "local", "GOPATH": os.pathsep.join(gopath)}
    subprocess.run(["go", "build", "-o", program, source], env=env, check=True)
    return program
