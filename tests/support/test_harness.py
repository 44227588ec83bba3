"""Other tests take these servers' logs as the truth, so the logs are tested too."""

import http.client
import socket
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import trustme

from tests.support import cli
from tests.support.ports import dead_name_server, loopback
from tests.support.site import Site, drip, endless, page, raw, status, text


def connect(server, host="127.0.0.1"):
    return closing(http.client.HTTPConnection(host, server.port, timeout=30))


def get(client, path):
    client.request("GET", path)
    response = client.getresponse()
    return response.status, response.read()


def test_routes_answer_in_turn_on_one_connection(serve):
    site = serve({"/": [status(503), text("up")], "/drip": drip(b"ab", every=0.01, count=2)})
    with connect(site) as client:
        answers = [get(client, path) for path in ("/", "/", "/", "/drip", "/other?x=%7e")]
    assert answers == [(503, b""), (200, b"up"), (200, b"up"), (200, b"abab"), (404, b"")]
    assert site.log.paths() == ["/", "/", "/", "/drip", "/other?x=%7e"]
    assert {request.connection for request in site.log} == {1}
    assert site.log.peak_concurrency() == 1


def test_hosts_have_routes_and_concurrency_of_their_own(serve):
    first, second = loopback(0), loopback(1)
    site = serve({"/": text("any", delay=1), f"{second}/": text("second", delay=1)}, hosts=[first, second])

    def fetch(host):
        with connect(site, host) as client:
            return get(client, "/")[1]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fetch, [first, first, second])) == [b"any", b"any", b"second"]
    assert (site.log.peak_concurrency(first), site.log.peak_concurrency(second), site.log.peak_in_flight()) == (2, 1, 3)


def test_arrival_times_hold_while_the_server_is_stalled(serve):
    site = serve({"/stall": lambda request: time.sleep(1), "/": page()})
    with connect(site) as staller, connect(site) as client:
        staller.request("GET", "/stall")
        site.wait_for_requests(1)
        before = time.time()
        client.request("GET", "/")
        after = time.time()
        client.getresponse().read()
    assert before <= site.log.to(path="/")[0].arrived <= after + 0.1


def test_raw_and_endless_replies(serve):
    site = serve({"/raw": raw(b"nonsense\r\n"), "/endless": endless()})
    with connect(site) as client, pytest.raises(http.client.BadStatusLine):
        get(client, "/raw")
    with connect(site) as client:
        client.request("GET", "/endless")
        assert len(client.getresponse().read(1_000_000)) == 1_000_000
    cli.wait_until(lambda: site.log[-1].ended <= time.time())
    assert site.log[-1].sent > 900_000


def test_tls(serve):
    authority = trustme.CA()
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1").configure_cert(server_context)
    authority.configure_trust(client_context)
    site = serve({"/": text("x" * 100_000)}, tls=server_context)
    with closing(http.client.HTTPSConnection("127.0.0.1", site.port, context=client_context)) as client:
        assert [get(client, "/"), get(client, "/")] == [(200, b"x" * 100_000)] * 2


def test_a_failing_route_fails_the_test():
    site = Site(lambda request: 1 / 0)
    with connect(site) as client, pytest.raises(ConnectionError):
        get(client, "/")
    with pytest.raises(ZeroDivisionError):
        site.close()


def test_nginx_logs_pages_and_follows_symbolic_links(python_docs):
    with connect(python_docs) as client:
        assert [get(client, path)[0] for path in ("/index.html", "/_static/jquery.js", "/none")] == [200, 200, 404]
    cli.wait_until(lambda: len(python_docs.log) == 3)
    assert python_docs.pages() == ["/index.html"]


def test_the_dead_name_server_refuses():
    with dead_name_server() as server, socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(10)
        client.connect(("127.0.0.1", int(server.split(":")[1])))
        client.send(b"query")
        with pytest.raises(ConnectionRefusedError):
            client.recv(512)


def test_commands_get_no_proxy_and_no_real_name_server(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.test")
    program = (sys.executable, "-c", "import os, sys; print(os.environ.get('https_proxy'), *sys.argv[1:])")
    assert cli.run("crawl", "links", program=program).stdout.startswith("None crawl -s DNS_SERVERS=127.0.0.1:")
