"""Names that this machine knows without a name server."""

from pathlib import Path

from crawlerproj.net.private_addresses import literal_address

HOSTS_FILE = Path("/etc/hosts")


def is_localhost(name: str) -> bool:
    """Tell whether RFC 6761 reserves a name for loopback."""
    return name == "localhost" or name.endswith(".localhost")


def read_hosts() -> dict[str, list[str]]:
    """Return the addresses of each name in the hosts file, which need not exist."""
    try:
        text = HOSTS_FILE.read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, PermissionError):
        return {}
    table: dict[str, list[str]] = {}
    for line in text.splitlines():
        words = line.partition("#")[0].lower().split()
        if words and (address := literal_address(words[0])):
            for name in words[1:]:
                table.setdefault(name.removesuffix("."), []).append(address)
    return table
