"""A certificate authority for servers that the tests start."""

import ssl
from datetime import UTC, datetime
from pathlib import Path

import trustme


class Authority:
    """Issues certificates. A process trusts it when `env` is in its environment."""

    def __init__(self, folder):
        self._ca = trustme.CA()
        self.file = Path(folder) / "authority.pem"
        self._ca.cert_pem.write_to_path(self.file)
        self.env = {"SSL_CERT_FILE": str(self.file)}

    def server_context(self, *names, expired=False):
        """Return a context for a server that goes by these host names or addresses."""
        ends = datetime(2020, 1, 1, tzinfo=UTC) if expired else None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(*names, not_after=ends).configure_cert(context)
        return context

    def write_certificate(self, path, *names):
        """Write a key and its certificate to one PEM file, as nginx reads them."""
        self._ca.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(path)
        return path


def untrusted_context(*names):
    """Return a server context whose certificate comes from an authority that nobody knows."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert(*names).configure_cert(context)
    return context
