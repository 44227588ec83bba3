"""Headless Chromium, driven over its DevTools pipe. It can resolve no name."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Tab:
    def __init__(self, process):
        self._process = process
        self._ids = count(1)
        self._received = b""
        self._session = {}
        #: What the browser said unasked since the page was opened.
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        number = next(self._ids)
        request = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._read()).get("id") != number:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, file, fragment=""):
        """Load a file anew, as one who was sent its URL, and wait until it is painted."""
        for url in ("about:blank", file.as_uri() + fragment):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not self.heard("Page.loadEventFired"):
                self.events.append(self._read())
        self.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")

    def back(self):
        self.evaluate("history.back(); new Promise((go) => addEventListener('popstate', () => go()))")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def press_tab(self, *, shift=False):
        self.call("Input.dispatchKeyEvent", type="rawKeyDown", key="Tab", windowsVirtualKeyCode=9, modifiers=8 * shift)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def rows(self):
        cells = "[...row.cells].map((cell) => cell.textContent)"
        return self.evaluate(f"[...document.querySelectorAll('#results tbody tr')].map((row) => {cells})")

    def click(self, selector):
        """Click, and let the events that follow run."""
        self.evaluate(
            f"document.querySelector({json.dumps(selector)}).click(); new Promise((go) => setTimeout(go, 20))"
        )

    def type(self, selector, text):
        """Replace a field's text, as the keyboard would."""
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus(); document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def choose(self, selector, value):
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.value = {json.dumps(value)}; {field}.dispatchEvent(new Event('change'))")

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def _read(self):
        while b"\0" not in self._received:
            data = self._process.stdout.read1()
            assert data, "Chromium has exited"
            self._received += data
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)


@contextmanager
def chromium(profile):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "chromium is not on PATH"
    flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    # The protocol is spoken on descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
