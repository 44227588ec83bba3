from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.extract.searching import find_first_of, lower_case, occurrences

# Long enough for the vector code, which takes 64 bytes at a time.
TEXTS = st.lists(st.sampled_from([b"<", b"Url(", b"url", b'"', b"\0", b"\xc9", b"x" * 61]), max_size=12).map(b"".join)


@settings(derandomize=True)
@given(TEXTS, st.data())
def test_searches_agree_with_those_of_bytes(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    lower = lower_case(text)
    assert occurrences(text, b"<") == text.count(b"<")
    assert (b"url(" in lower) == (b"url(" in text.lower())
    assert lower.find(b"url(", start) == text.lower().find(b"url(", start)
    assert lower.find_first_of(b'"<', start, end) == next((i for i in range(start, end) if text[i] in b'"<'), -1)
    plain = text.decode("ascii", "ignore")
    assert find_first_of(plain, '\0"') == next((i for i, each in enumerate(plain) if each in '\0"'), -1)
