"""Whether a signal has any receiver. Sending the downloader's three to nobody would take 3% of a small page's time."""

from pydispatch import dispatcher  # type: ignore[import-untyped]


def has_receivers(sender: object, signal: object) -> bool:
    """PyDispatcher's table is not public, but `getAllReceivers` raises and catches four errors where it finds none."""
    for each in (sender, dispatcher.Any):
        if (by_signal := dispatcher.connections.get(id(each))) and (signal in by_signal or dispatcher.Any in by_signal):
            return True
    return False
