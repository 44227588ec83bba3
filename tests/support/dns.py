"""A name server on loopback, so that no test asks the machine's own."""

import socket
import threading
from ipaddress import ip_address

from dnslib import AAAA, CNAME, QTYPE, RCODE, RR, SOA, A, DNSRecord

NXDOMAIN = "NXDOMAIN"
SERVFAIL = "SERVFAIL"
REFUSED = "REFUSED"
DROP = "DROP"


class Alias(str):
    """An answer that points to another name."""


class NameServer:
    """Answers from `names`: a dict, or a function of the name (lower case, no final dot).

    An answer is an address, a list of them (empty: the name exists and has none), an `Alias`, or one of NXDOMAIN,
    SERVFAIL, REFUSED and DROP. A name with no answer does not exist. Override `answer` to tell query types apart.

        with NameServer({"a.test": "127.0.0.2", "slow.test": DROP}) as dns:
            crawl("-s", f"DNS_SERVERS={dns.address}")
            assert ("a.test", "A") in dns.queries
    """

    def __init__(self, names=None, ttl=300):
        self.names = {} if names is None else names
        self.ttl = ttl
        #: (name, type) of each query, in order of arrival.
        self.queries = []

    def __enter__(self):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._open = False
        self._socket.sendto(b"", ("127.0.0.1", self.port))
        self._thread.join()
        self._socket.close()

    def answer(self, name, kind):
        found = self.names(name) if callable(self.names) else self.names.get(name)
        return NXDOMAIN if found is None else found

    def _serve(self):
        while True:
            packet, client = self._socket.recvfrom(4096)
            if not self._open:
                return
            query = DNSRecord.parse(packet)
            name, kind = str(query.q.qname).lower().removesuffix("."), QTYPE[query.q.qtype]
            self.queries.append((name, kind))
            reply = query.reply()
            if self._fill(reply, name, kind):
                self._socket.sendto(reply.pack(), client)

    def _fill(self, reply, name, kind):
        found = self.answer(name, kind)
        if isinstance(found, Alias):
            reply.add_answer(RR(name, QTYPE.CNAME, ttl=self.ttl, rdata=CNAME(str(found))))
            return kind == "CNAME" or self._fill(reply, str(found), kind)
        if found == DROP:
            return False
        if found in (NXDOMAIN, SERVFAIL, REFUSED):
            reply.header.rcode = getattr(RCODE, found)
        else:
            for address in [found] if isinstance(found, str) else found:
                if kind == ("AAAA" if ":" in address else "A"):
                    rdata = AAAA(tuple(ip_address(address).packed)) if kind == "AAAA" else A(address)
                    reply.add_answer(RR(name, getattr(QTYPE, kind), ttl=self.ttl, rdata=rdata))
        if found == NXDOMAIN:
            # As real servers do. It lets a client cache the denial.
            zone = SOA("ns.test", "admin.test", (1, 300, 300, 300, self.ttl))
            reply.add_auth(RR("test", QTYPE.SOA, ttl=self.ttl, rdata=zone))
        return True
