"""TLS, with the certificates and ciphers that browsers accept."""

import asyncio
import ssl

from crawlerproj.errors import UrlError
from crawlerproj.net.connection import Connection
from crawlerproj.net.shortage import is_shortage, raise_if_short

# Servers without RFC 5746, which browsers still talk to. `ssl` names this option only from Python 3.12.
_OP_LEGACY_SERVER_CONNECT = 0x4
# The caller's deadline is the one that counts, and asyncio has no way to turn its own off.
_NO_TIMEOUT = 86400.0
_NOT_TLS = "the server does not speak TLS on this port"


class Tls:
    """Secures connections. Certificate stores load on first use, since that takes tens of milliseconds."""

    def __init__(self, *, verify: bool = True) -> None:
        self._verify = verify
        self._contexts: dict[bool, ssl.SSLContext] = {}

    async def secure(self, connection: Connection, host: str) -> None:
        """Shake hands over an open connection, or raise UrlError."""
        # OpenSSL lets no wildcard stand for a label with an underscore, and browsers do.
        check_here = self._verify and "_" in host
        context = self._context(check_name=self._verify and not check_here)
        if connection.early:  # plain text, which must not pass for a reply that TLS vouches for
            raise UrlError("tls", _NOT_TLS)
        try:
            if connection.closed:
                raise ConnectionResetError
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                context,
                server_hostname=host.strip("[]"),
                ssl_handshake_timeout=_NO_TIMEOUT,
            )
            if transport is None:
                raise ConnectionResetError
        except TypeError as error:
            # asyncio in Python 3.11.7 raises this in place of a failed handshake inside another TLS layer.
            if not isinstance(error.__context__, ssl.SSLError):
                raise
            raise UrlError("tls", _describe(error.__context__)) from None
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and is_shortage(error):
                raise
            raise UrlError("tls", _describe(error)) from None
        connection.transport = transport
        if check_here:
            names = (transport.get_extra_info("peercert") or {}).get("subjectAltName", ())
            valid = {name.lower() for kind, name in names if kind == "DNS"}
            parent = host.partition(".")[2]
            if host not in valid and not ("." in parent and f"*.{parent}" in valid):
                raise UrlError("tls", f"bad certificate: it is not valid for {host!r}")

    def _context(self, *, check_name: bool) -> ssl.SSLContext:
        if check_name not in self._contexts:
            # Not create_default_context(), whose strict mode from Python 3.13 refuses chains that browsers take.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = check_name
            context.options |= _OP_LEGACY_SERVER_CONNECT
            context.set_ciphers("DEFAULT")
            context.set_alpn_protocols(["http/1.1"])
            if self._verify:
                import certifi

                raise_if_short()  # OpenSSL passes over a store that it cannot open
                context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                context.load_default_certs()
                context.load_verify_locations(certifi.where())
            else:
                context.verify_mode = ssl.CERT_NONE
            self._contexts[check_name] = context
        return self._contexts[check_name]


def _describe(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"bad certificate: {error.verify_message.removesuffix('.')}"
    if isinstance(error, ssl.SSLError):
        reason = (error.reason or "unknown error").lower().replace("_", " ")
        if reason in ("wrong version number", "record layer failure"):
            return _NOT_TLS
        return f"the TLS handshake failed: {reason}"
    if isinstance(error, ValueError):
        return "the host name cannot be used with TLS"
    return "the server closed the connection during the TLS handshake"
