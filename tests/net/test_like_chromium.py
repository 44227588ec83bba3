"""Chromium fetches the same bytes, and must make the same of them."""

import asyncio
import html
import json
import re
import shutil

import pytest

from tests.net.framings import BODY, FLAWED, REFUSED, SOUND
from tests.net.wire import Wire, ok

EXPECTED = (
    {name: (data, BODY.decode()) for name, data in SOUND.items()}
    | {name: (data, BODY.decode()) for name, (data, _) in FLAWED.items()}
    | {name: (data, None) for name, (data, *_) in REFUSED.items()}
)
NAMES = list(EXPECTED)
PAGE = b"""<body><script>
const read = n => {
  const request = new XMLHttpRequest();
  request.open("GET", "/" + n, false);
  try { request.send(); return request.responseText; } catch { return null; }
};
document.body.textContent = JSON.stringify(Array.from({length: %d}, (_, n) => read(n)));
</script>""" % len(NAMES)


class Cases(Wire):
    async def play(self, reader, writer):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1][1:]
        page = ok(PAGE, b"Content-Type: text/html", b"Connection: close")
        writer.write(EXPECTED[NAMES[int(path)]][0] if path.isdigit() else page)
        await writer.drain()


async def dump_page(chromium, profile):
    async with Cases() as server:
        browser = await asyncio.create_subprocess_exec(
            *(chromium, "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server", "--dump-dom"),
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
            *(f"--user-data-dir={profile}", server.url),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            return (await asyncio.wait_for(browser.communicate(), 150))[0].decode()
        finally:
            if browser.returncode is None:
                browser.kill()


def test_chromium_accepts_and_refuses_the_same_responses(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.fail("Chromium is not installed")
    page = asyncio.run(dump_page(chromium, tmp_path))
    bodies = json.loads(html.unescape(re.search(r"<body>(.*)</body>", page, re.DOTALL)[1]))
    assert {name: body for name, body in zip(NAMES, bodies, strict=True) if body != EXPECTED[name][1]} == {}
