"""Whether a signal has any receiver. Sending one to nobody is not free."""

from pydispatch.dispatcher import Any, connections  # type: ignore[import-untyped]


def has_receivers(sender: object, signal: object) -> bool:
    """PyDispatcher's table is not public, but `getAllReceivers` raises and catches four errors where it finds none."""
    for each in (sender, Any):
        if (by_signal := connections.get(id(each))) and (signal in by_signal or Any in by_signal):
            return True
    return False
