"""Whether a signal has any receiver. Sending one to nobody is not free."""

from pydispatch import dispatcher  # type: ignore[import-untyped]


def has_receivers(sender: object, signal: object) -> bool:
    """PyDispatcher's table is not public, but `getAllReceivers` raises and catches four errors where it finds none."""
    for each in (sender, dispatcher.Any):
        if (by_signal := dispatcher.connections.get(id(each))) and (signal in by_signal or dispatcher.Any in by_signal):
            return True
    return False
