"""TLS, with the certificates and ciphers that browsers accept."""

import asyncio
import ssl
from functools import cache

from crawlerproj.errors import NO_INTERMEDIATE, InputError, UrlError
from crawlerproj.net.connection import Connection
from crawlerproj.net.resource_limits import is_shortage, raise_if_short

# Servers without RFC 5746, which browsers still talk to. `ssl` names this option only from Python 3.12.
_OP_LEGACY_SERVER_CONNECT = 0x4
# The caller's deadline is the one that counts, and asyncio has no way to turn its own off.
_NO_TIMEOUT = 86400.0
_NOT_TLS = "the server does not speak TLS on this port"
#: OpenSSL's code for a certificate whose issuer is neither sent nor known.
_NO_ISSUER = 20
#: In a certificate: the extension that tells browsers where to fetch its issuer, or an issuer's name that shows it.
_SIGNS_OF_AN_INTERMEDIATE = (bytes.fromhex("06082b06010505073002"), b"Intermediate", b"intermediate")
_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}
#: How servers say that they have none of the ciphers offered. Others just close the connection.
_NO_SHARED_CIPHER = ("_ALERT_HANDSHAKE_FAILURE", "_ALERT_INSUFFICIENT_SECURITY")
MAX_REMEMBERED = 10_000


class Tls:
    """Secures connections. Certificate stores load on first use, since that takes tens of milliseconds.

    Browsers offer no DHE, so a server's DH key can be too small for years and nobody notices. It is offered here only
    to a server that has refused all else.
    """

    def __init__(self, *, verify: bool, ciphers: str | None, oldest: str | None, newest: str | None) -> None:
        self._verify = verify
        self._newest = newest or max(_VERSIONS)
        self._oldest = oldest or min("TLSv1.2", self._newest)
        if self._oldest > self._newest:
            raise InputError("setting DOWNLOAD_TLS_MIN_VERSION is above DOWNLOAD_TLS_MAX_VERSION")
        # OpenSSL 3 has the versions before 1.2 only at its lowest security level.
        level = "@SECLEVEL=0:" if self._oldest < "TLSv1.2" else ""
        if ciphers is None or ciphers == "DEFAULT":
            self._ciphers, self._with_dhe = f"DEFAULT:{level}!kDHE", f"DEFAULT:{level}"
        else:
            self._ciphers = self._with_dhe = f"{ciphers}:{'' if '@SECLEVEL' in ciphers else level}"
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers(self._ciphers)
            except (ssl.SSLError, ValueError):
                raise InputError(f"setting DOWNLOADER_CLIENT_TLS_CIPHERS names no cipher: {ciphers!r}") from None
        self._context = cache(self._new_context)
        #: The servers whose issuer is unknown, each with whether it leaves out an intermediate, once that is known.
        self._lacks_intermediate: dict[object, bool | None] = {}
        self._may_need_dhe: set[object] = set()

    async def secure(self, connection: Connection, host: str) -> None:
        """Shake hands over an open connection, or raise UrlError."""
        # OpenSSL lets no wildcard stand for a label with an underscore, and browsers do.
        check_here = self._verify and "_" in host
        server = (host, connection.transport.get_extra_info("peername"))
        offered_dhe = server in self._may_need_dhe
        # A failed handshake does not show the certificate. This one does, and carries no request.
        only_looks = self._lacks_intermediate.get(server, False) is None
        verify, ciphers = self._verify and not only_looks, self._with_dhe if offered_dhe else self._ciphers
        context = self._context(verify, verify and not check_here, ciphers)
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
            raise self._failure(error.__context__, server, offered_dhe) from None
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and is_shortage(error):
                raise
            raise self._failure(error, server, offered_dhe) from None
        connection.transport = transport
        if only_looks:
            certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True) or b""
            self._lacks_intermediate[server] = any(sign in certificate for sign in _SIGNS_OF_AN_INTERMEDIATE)
            raise self._unknown_issuer(server)
        if check_here:
            names = (transport.get_extra_info("peercert") or {}).get("subjectAltName", ())
            valid = {name.lower() for kind, name in names if kind == "DNS"}
            parent = host.partition(".")[2]
            if host not in valid and not ("." in parent and f"*.{parent}" in valid):
                raise UrlError("tls", f"bad certificate: it is not valid for {host!r}")

    def _failure(self, error: Exception, server: object, offered_dhe: bool) -> UrlError:
        """Return the error for a failed handshake. It is `stale` where the next one will offer more."""
        if getattr(error, "verify_code", None) == _NO_ISSUER:
            return self._unknown_issuer(server)
        reason = getattr(error, "reason", None) or ""
        is_refusal = reason.endswith(_NO_SHARED_CIPHER) or isinstance(error, ConnectionError | ssl.SSLEOFError)
        will_differ = is_refusal and not offered_dhe and self._ciphers != self._with_dhe
        if will_differ:
            if len(self._may_need_dhe) >= MAX_REMEMBERED:
                self._may_need_dhe.clear()
            self._may_need_dhe.add(server)
        elif reason == "DH_KEY_TOO_SMALL":
            # The refusal may have been a passing one.
            self._may_need_dhe.discard(server)
        return UrlError("tls", _describe(error), stale=will_differ)

    def _unknown_issuer(self, server: object) -> UrlError:
        if len(self._lacks_intermediate) >= MAX_REMEMBERED:
            self._lacks_intermediate.clear()
        lacks = self._lacks_intermediate.setdefault(server, None)
        detail = NO_INTERMEDIATE if lacks else "unable to get local issuer certificate"
        return UrlError("tls", f"bad certificate: {detail}", stale=lacks is None)

    def _new_context(self, verify: bool, check_name: bool, ciphers: str) -> ssl.SSLContext:
        # Not create_default_context(), whose strict mode from Python 3.13 refuses chains that browsers take.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = check_name
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.minimum_version = _VERSIONS[self._oldest]
        context.maximum_version = _VERSIONS[self._newest]
        context.set_ciphers(ciphers)
        context.set_alpn_protocols(["http/1.1"])
        if verify:
            import certifi

            raise_if_short()  # OpenSSL passes over a store that it cannot open
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_default_certs()
            context.load_verify_locations(certifi.where())
        else:
            context.verify_mode = ssl.CERT_NONE
        return context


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
