"""A certificate authority for servers that the tests start."""

import ssl
import sys
from datetime import UTC, datetime
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

_STRICT = """
import runpy, ssl
def strict(*args, create=ssl.create_default_context, **options):
    context = create(*args, **options)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
ssl.create_default_context = strict
runpy.run_module("scrapy", run_name="__main__")
"""
#: `scrapy` with the default context of Python 3.13 and later, on any Python.
STRICT_SCRAPY = (sys.executable, "-c", _STRICT)


class Authority:
    """Issues certificates. A process trusts it when `env` is in its environment."""

    def __init__(self, folder, *, key_usage=True):
        self._ca = trustme.CA() if key_usage else _without_key_usage(trustme.CA())
        self.file = Path(folder) / "authority.pem"
        self._ca.cert_pem.write_to_path(self.file)
        self.env = {"SSL_CERT_FILE": str(self.file)}

    def server_context(self, *names, expired=False):
        """Return a context for a server that goes by these host names or addresses."""
        ends = datetime(2020, 1, 1, tzinfo=UTC) if expired else None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(*names, not_after=ends).configure_cert(context)
        return context

    def context_without_intermediate(self, name):
        """Its certificate says where its issuer's can be fetched, as public ones do, and comes alone."""
        issuer = self._ca.create_child_ca()
        leaf = issuer.issue_cert(name)
        url = x509.UniformResourceIdentifier("http://authority.test/issuer.der")
        where = x509.AuthorityInformationAccess([x509.AccessDescription(x509.OID_CA_ISSUERS, url)])
        pem = _signed_again(
            leaf.cert_chain_pems[0], issuer, lambda old: [*old, x509.Extension(where.oid, False, where)]
        )
        file = self.file.with_name("alone.pem")
        file.write_bytes(leaf.private_key_pem.bytes() + pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context

    def write_certificate(self, path, *names):
        """Write a key and its certificate to one PEM file, as nginx reads them."""
        self._ca.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(path)
        return path


def _without_key_usage(ca):
    """Return the authority as Elasticsearch, or a plain `openssl req -x509`, would have made it."""
    pem = _signed_again(
        ca.cert_pem, ca, lambda old: [each for each in old if not isinstance(each.value, x509.KeyUsage)]
    )
    return trustme.CA.from_pem(pem, ca.private_key_pem.bytes())


def _signed_again(certificate, issuer, change_extensions):
    old = x509.load_pem_x509_certificate(certificate.bytes())
    key = serialization.load_pem_private_key(issuer.private_key_pem.bytes(), None)
    kept = change_extensions(old.extensions)
    validity = old.not_valid_before_utc, old.not_valid_after_utc
    new = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number, *validity, kept)
    return new.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def untrusted_context(*names):
    """Return a server context whose certificate comes from an authority that nobody knows."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert(*names).configure_cert(context)
    return context
