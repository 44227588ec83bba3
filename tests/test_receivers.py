import pytest
from pydispatch import dispatcher
from scrapy.signalmanager import SignalManager

from crawlerproj.receivers import has_receivers
from tests.support.cli import run
from tests.support.site import page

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


SPIDER = """
from pydispatch import dispatcher
from scrapy import Spider

class Mine(Spider):
    name = "mine"
    start_urls = [%r]

    def parse(self, response):
        receivers = (each for some in dispatcher.connections[id(self.crawler)].values() for each in some)
        yield {"strong": [repr(each) for each in receivers if not isinstance(each, dispatcher.WEAKREF_TYPES)]}
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_no_receiver_is_held_strongly_since_that_can_give_a_traceback_at_exit(site, tmp_path, workers):
    site.routes["/"] = page()
    (spider := tmp_path / "mine.py").write_text(SPIDER % site.url())
    result = run("runspider", spider, "--workers", workers, settings={"CLOSESPIDER_PAGECOUNT": 5})
    assert result.records == [{"strong": []}]
    assert "Traceback" not in result.stderr
