"""Fixtures for all tests. Whatever they start is stopped when the test ends."""

import signal
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import cli, ports  # noqa: E402
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS, Nginx  # noqa: E402
from tests.support.redis_server import RedisServer  # noqa: E402
from tests.support.site import Site  # noqa: E402

# A shell has a job in the background ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_process_outlives_its_test():
    of_wider_fixtures = cli.running_processes()
    yield
    cli.kill_leftovers(spare=of_wider_fixtures)


@pytest.fixture
def serve():
    """`serve(routes, hosts=…, tls=…)` starts a `Site`."""
    with ExitStack() as sites:
        yield lambda *args, **options: sites.enter_context(Site(*args, **options))


@pytest.fixture
def site(serve):
    """A `Site` whose `routes` the test fills in."""
    return serve()


@pytest.fixture(params=["embedded", "redis"])
def frontier(request):
    """The settings that choose each kind of frontier."""
    if request.param == "embedded":
        yield {}
    else:
        with RedisServer() as server:
            yield {"REDIS_URL": server.url}


@pytest.fixture
def nginx():
    """`nginx(folder, certificate=…, gzip=…)` starts an `Nginx`."""
    with ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(Nginx(*args, **options))


@pytest.fixture
def python_docs(nginx):
    return nginx(PYTHON_DOCS)


@pytest.fixture
def postgresql_docs(nginx):
    return nginx(POSTGRESQL_DOCS)


@pytest.fixture
def refusing_port():
    with ports.refusing_port() as port:
        yield port
