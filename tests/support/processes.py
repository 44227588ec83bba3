"""What Linux tells of running processes."""

from contextlib import suppress
from pathlib import Path


def children(pid: int | str = "self") -> set[int]:
    found = set()
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):  # Its thread has just ended.
            found.update(map(int, file.read_text().split()))
    return found


def has_ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True
