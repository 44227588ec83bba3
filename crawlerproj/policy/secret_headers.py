"""Which of a request's headers may be a secret."""

#: What browsers tell every site.
_ORDINARY = (b"Cache-Control", b"Connection", b"Dnt", b"Pragma", b"Priority", b"Referer", b"Te", b"User-Agent")
_ORDINARY_PREFIXES = (b"Accept", b"Sec-Ch-", b"Sec-Fetch-", b"Sec-Gpc", b"Upgrade-Insecure-Requests")


def is_ordinary(header: bytes) -> bool:
    return header in _ORDINARY or header.startswith(_ORDINARY_PREFIXES)


def is_secret(header: bytes) -> bool:
    # The download handler gives Proxy-Authorization to the proxy alone.
    return not (is_ordinary(header) or header == b"Proxy-Authorization")
