"""Tests here may be coroutines. Each runs twice: on asyncio's own loop and on uvloop."""

import asyncio
import inspect
import os

import pytest
import uvloop

from tests.support.dns import NameServer
from tests.support.tls import Authority

RUNNERS = {"asyncio": asyncio.run, "uvloop": uvloop.run}


def pytest_generate_tests(metafunc):
    if inspect.iscoroutinefunction(metafunc.function):
        metafunc.fixturenames.append("loop_name")
        metafunc.parametrize("loop_name", RUNNERS)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    unhandled = []

    async def watched():
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: unhandled.append(context))
        await pyfuncitem.obj(**arguments)

    RUNNERS[pyfuncitem.callspec.params["loop_name"]](watched())
    # asyncio in Python 3.11.7 logs this fault of its own when a handshake fails inside another TLS layer.
    assert [context for context in unhandled if "SSLProtocol._abort() takes" not in str(context.get("exception"))] == []
    return True


@pytest.fixture(autouse=True)
def _no_proxy_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def dns():
    with NameServer() as server:
        yield server


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A certificate authority that this process trusts."""
    authority = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    return authority
