"""The bytes of a request."""

from crawlerproj.errors import UrlError
from crawlerproj.net.content_codings import ACCEPT_ENCODING

# These describe the connection or the framing, which are not the caller's to choose.
_OWN_FIELDS = frozenset({b"Content-Length", b"Transfer-Encoding", b"Proxy-Authorization", b"Host"})
_ACCEPT_ANY = b"Accept-Encoding: " + ACCEPT_ENCODING


def request_message(
    method: str,
    target: str,
    authority: str,
    fields: dict[bytes, list[bytes]],
    body: bytes = b"",
    proxy_authorization: bytes | None = None,
) -> bytes:
    """Write an HTTP/1.1 request. The names in `fields` are in title case."""
    host = fields.get(b"Host")
    lines = [f"{method} {target} HTTP/1.1".encode(), b"Host: " + (host[-1] if host else authority.encode())]
    for name, values in fields.items():
        if name not in _OWN_FIELDS:
            for value in values:
                lines.append(name + b": " + value)
    if b"Accept-Encoding" not in fields and method != "CONNECT":
        # A range of a compressed body could not be decoded.
        lines.append(b"Accept-Encoding: identity" if b"Range" in fields else _ACCEPT_ANY)
    if proxy_authorization:
        lines.append(b"Proxy-Authorization: " + proxy_authorization)
    if body or method in ("POST", "PUT", "PATCH"):
        lines.append(b"Content-Length: %d" % len(body))
    joined = b"".join(lines)
    if len(joined.translate(None, b"\r\n\0")) != len(joined):
        raise UrlError("protocol", "not sent: a request header holds a line break or a NUL")
    lines += (b"", body)
    return b"\r\n".join(lines)
