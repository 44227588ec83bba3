import pytest
from pydispatch import dispatcher
from scrapy.signalmanager import SignalManager

from crawlerproj.receivers import has_receivers

OURS, OTHER, ANY = object(), object(), dispatcher.Any


@pytest.mark.parametrize("signal", [OURS, OTHER, ANY])
@pytest.mark.parametrize("sender", [OURS, OTHER, ANY])
def test_a_signal_has_receivers_just_when_sending_it_would_call_one(sender, signal):
    def receiver():
        pass

    assert not has_receivers(OURS, OURS)
    dispatcher.connect(receiver, signal, sender)
    try:
        assert has_receivers(OURS, OURS) == bool(SignalManager(OURS).send_catch_log(OURS))
    finally:
        dispatcher.disconnect(receiver, signal, sender)
    assert not has_receivers(OURS, OURS)
