"""Whether a signal has any receiver. Sending one to nobody is not free."""

from pydispatch.dispatcher import Any, connections  # type: ignore[import-untyped]


def has_receivers(sender: object, signal: object) -> bool:
    """PyDispatcher's table is not public, but `getAllReceivers` raises and catches four errors where it finds none."""
    own, of_any_sender = connections.get(id(sender), ()), connections.get(id(Any), ())
    return signal in own or Any in own or signal in of_any_sender or Any in of_any_sender
