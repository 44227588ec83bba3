"""Which proxy a request goes through."""

from base64 import b64encode
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from crawlerproj.errors import InputError
from crawlerproj.net.endpoint import Endpoint, endpoint_of
from crawlerproj.net.private_addresses import literal_address


class Proxy(NamedTuple):
    endpoint: Endpoint
    #: The value of Proxy-Authorization.
    authorization: bytes | None

    def __repr__(self) -> str:
        """The proxy's URL without its credentials, which so reach no message or log."""
        return f"{'https' if self.endpoint.secure else 'http'}://{self.endpoint}"


@lru_cache(maxsize=256)
def parse_proxy(text: str) -> Proxy | None:
    """Read `[http[s]://][user:password@]host[:port]`."""
    scheme, separator, rest = text.strip().partition("://")
    if not separator:
        scheme, rest = "http", scheme
    user, _, host = rest.rpartition("@")
    endpoint = endpoint_of(f"{scheme}://{host}")
    if endpoint is None:
        return None
    credentials = unquote_to_bytes(user if ":" in user else user + ":")
    return Proxy(endpoint, b"Basic " + b64encode(credentials) if user else None)


class Proxies:
    """The choice that `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` make. Lower case wins over upper."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        def read(name: str) -> str:
            return environment.get(name, environment.get(name.upper(), "")).strip()

        self._by_security: dict[bool, Proxy] = {}
        for secure, specific in ((False, "http_proxy"), (True, "https_proxy")):
            name = specific if read(specific) else "all_proxy"
            if text := read(name):
                proxy = parse_proxy(text)
                if proxy is None:
                    raise InputError(f"{name} is not an http or https URL; -s HTTPPROXY_ENABLED=0 ignores it")
                self._by_security[secure] = proxy
        self._names: set[str] = set()
        self._blocks: list[IPv4Network | IPv6Network] = []
        for entry in read("no_proxy").lower().replace(",", " ").split():
            try:
                self._blocks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.add(entry.removeprefix("*.").strip("."))

    def __bool__(self) -> bool:
        return bool(self._by_security)

    def choose(self, endpoint: Endpoint) -> Proxy | None:
        proxy = self._by_security.get(endpoint.secure)
        return None if proxy is None or self._is_exempt(endpoint) else proxy

    def _is_exempt(self, endpoint: Endpoint) -> bool:
        if "*" in self._names:
            return True
        if address := literal_address(endpoint.host):
            return str(endpoint) in self._names or any(ip_address(address) in block for block in self._blocks)
        name = endpoint.host
        while name:
            if name in self._names or f"{name}:{endpoint.port}" in self._names:
                return True
            name = name.partition(".")[2]
        return False
