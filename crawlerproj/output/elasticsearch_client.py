"""HTTP to one index of Elasticsearch or OpenSearch. Each one's official client refuses the other's server."""

import base64
import io
import re
import ssl
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

import aiohttp
import orjson

from crawlerproj.config import Config
from crawlerproj.errors import InputError, OutputError

_INDEX_NAME = re.compile(r"""(?![-_+]|\.\.?$)[^A-Z\\/*?"<>|\s,#:]{1,255}""").fullmatch
_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=5)


class UnavailableError(Exception):
    """The cluster cannot do it now, and may later."""


class SearchReply(NamedTuple):
    """What the cluster says of a request, or of one item of a bulk."""

    status: int
    body: dict[str, Any]

    @property
    def error_type(self) -> str:
        error = self.body.get("error")
        return str(error.get("type", "")) if isinstance(error, dict) else ""

    @property
    def reason(self) -> str:
        error = self.body.get("error") or ""
        words = f"{self.error_type}: {error.get('reason')}" if isinstance(error, dict) else str(error)
        return " ".join(f"HTTP {self.status} {words}".split())[:300]

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later. A full disk or a closed index can be put right."""
        return (
            self.status in (408, 409, 429)
            or (self.status >= 500 and self.status != 501)
            or self.error_type in ("cluster_block_exception", "index_closed_exception")
        )


class IndexClient:
    def __init__(self, config: Config) -> None:
        url, api_key, ca_certs = config.ELASTICSEARCH_URL, config.ELASTICSEARCH_API_KEY, config.ELASTICSEARCH_CA_CERTS
        try:
            parts = urlsplit((url or "").strip())
            prefix, _, index = parts.path.rstrip("/").rpartition("/")
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and index
        except ValueError:
            is_valid = False
        # The value is never quoted: a password with a slash in it is in the part that looks like a path.
        if not is_valid or parts.query or parts.fragment or "@" in parts.path:
            raise InputError("ELASTICSEARCH_URL must be http[s]://[USER:PASSWORD@]HOST:PORT/INDEX, percent-encoded")
        if not _INDEX_NAME(index := unquote(index)):
            raise InputError(
                f"ELASTICSEARCH_URL: {index!r} cannot name an index; use lower-case letters, digits, - and _"
            )
        #: Without credentials.
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}/{quote(index)}"
        self._stream_url = "/_data_stream/".join(self.url.rsplit("/", 1))
        self._headers = {}
        if api_key:
            self._headers["Authorization"] = f"ApiKey {api_key.strip()}"
        elif parts.username is not None:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        try:
            self._tls = ssl.create_default_context(cafile=ca_certs)
        except OSError as error:
            raise InputError(f"ELASTICSEARCH_CA_CERTS: cannot read {ca_certs}: {error.strerror}") from None
        # Python 3.13 turns this on, and then refuses the CA that Elasticsearch makes, which has no key usage.
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self, method: str, path: str = "", body: bytes | None = None, *, stream: bool = False
    ) -> SearchReply:
        """Raise UnavailableError where trying again may help, and OutputError for a bad certificate or login."""
        if self._session is None:
            connector = aiohttp.TCPConnector(ssl=self._tls, resolver=aiohttp.ThreadedResolver())
            self._session = aiohttp.ClientSession(connector=connector, headers=self._headers, timeout=_TIMEOUT)
        headers = {"Content-Type": "application/x-ndjson" if path.startswith("/_bulk") else "application/json"}
        url = (self._stream_url if stream else self.url) + path
        data = None if body is None else aiohttp.BytesIOPayload(io.BytesIO(body))
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as response:
                result = SearchReply(response.status, _as_object(await response.read()))
        except aiohttp.ClientConnectorCertificateError as error:
            raise OutputError(
                f"cannot trust {self.url}: {error.certificate_error}; ELASTICSEARCH_CA_CERTS names a CA to trust"
            ) from None
        except aiohttp.ClientResponseError:
            # Its text would quote the request's headers.
            raise UnavailableError("its answer is not HTTP") from None
        except (aiohttp.ClientError, OSError) as error:
            raise UnavailableError(str(error) or "it does not answer") from None
        if result.is_transient:
            raise UnavailableError(result.reason)
        if result.status == 401:
            raise OutputError(f"{self.url} refuses the credentials, or wants some ({result.reason})")
        return result

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()


def _as_object(body: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
