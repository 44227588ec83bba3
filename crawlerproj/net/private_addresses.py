"""Which IP addresses lie outside the public internet."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

# Listed here because what `ipaddress` calls private differs from one patch release of Python to the next.
_PRIVATE_V4 = [
    IPv4Network(block)
    for block in (
        "0.0.0.0/8",  # this machine
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier-grade NAT
        "127.0.0.0/8",
        "169.254.0.0/16",  # link-local
        "172.16.0.0/12",
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",  # documentation
        "192.168.0.0/16",
        "198.18.0.0/15",  # benchmarking
        "198.51.100.0/24",  # documentation
        "203.0.113.0/24",  # documentation
        "224.0.0.0/3",  # multicast, reserved and broadcast
    )
]
_GLOBAL_V6 = IPv6Network("2000::/3")
# Teredo and benchmarking, then the two blocks for documentation.
_PRIVATE_V6 = [IPv6Network(block) for block in ("2001::/32", "2001:2::/48", "2001:db8::/32", "3fff::/20")]
_NAT64 = IPv6Network("64:ff9b::/96")


@lru_cache(maxsize=1024)
def is_private(address: str) -> bool:
    """Tell whether an IP address, or the IPv4 address that it wraps, is anything but public unicast."""
    ip = _parse(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(ip.packed[12:]) if ip in _NAT64 else ip.sixtofour
        if wrapped is None:
            return ip not in _GLOBAL_V6 or any(ip in block for block in _PRIVATE_V6)
        ip = wrapped
    return any(ip in block for block in _PRIVATE_V4)


@lru_cache(maxsize=1024)
def is_loopback(address: str) -> bool:
    """Tell whether an IP address leads to this machine. The unspecified address does too."""
    ip = _parse(address)
    return ip.is_loopback or ip.is_unspecified


def literal_address(host: str) -> str | None:
    """Return the IP address that a host spells, without brackets, or None if it is a name."""
    if ":" not in host and not host[-1:].isdigit():
        return None
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return None


def _parse(address: str) -> IPv4Address | IPv6Address:
    ip = ip_address(address.strip("[]"))
    return ip.ipv4_mapped or ip if isinstance(ip, IPv6Address) else ip
