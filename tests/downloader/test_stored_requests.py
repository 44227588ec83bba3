import os

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st
from scrapy import Request, Spider

from crawlerproj.downloader.stored_requests import pack_request, unpack_request
from crawlerproj.job.entry_state import EntryState

ATOMS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary(), st.datetimes()
)
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.sets(ATOMS) | st.dictionaries(ATOMS, inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)))
@given(VALUES)
def test_meta_comes_back_from_an_entry_as_it_went_in(value):
    packed = pack_request(Request("http://site.test/", meta={"value": value}), Spider("any"))
    extra = EntryState(request=packed).pack()
    assert isinstance(orjson.loads(extra), dict)
    assert unpack_request(EntryState.unpack(extra).request, "meta") == {"value": value}


def test_a_plain_request_needs_no_state():
    assert pack_request(Request("http://site.test/", meta={"depth": 2}), Spider("any")) is None
    assert EntryState().pack() == ""
