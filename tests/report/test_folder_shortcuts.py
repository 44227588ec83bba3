"""How many files of a folder are in hand at once."""

import json
import re

import pytest

from crawlerproj.report.folders.server import SHORT_BYTES
from tests.support.checking import linkcheck, write_files


class PeakInFlight:
    now = peak = 0

    def process_request(self, request):
        self.now += 1
        self.peak = max(self.peak, self.now)
        print(f"in flight: {self.peak}")

    def process_response(self, request, response):
        self.now -= 1
        return response


@pytest.mark.parametrize(
    ("suffix", "settings", "is_raised"),
    [("html", {}, True), ("html", {"CONCURRENT_REQUESTS_PER_DOMAIN": 2}, False), ("md", {}, False)],
)
def test_only_html_is_read_many_at_once_and_only_by_default(tmp_path, suffix, settings, is_raised):
    # Too long for the direct way, on which each download ends before the next begins.
    files = {f"{number}.{suffix}": f"<!--{'x' * SHORT_BYTES}-->" for number in range(8)}
    settings = settings | {"DOWNLOADER_MIDDLEWARES": json.dumps({f"{__name__}.PeakInFlight": 999})}
    result, _ = linkcheck(tmp_path, write_files(tmp_path / "site", files), settings=settings)
    assert (max(map(int, re.findall(r"in flight: (\d+)", result.stdout))) > 2) == is_raised
