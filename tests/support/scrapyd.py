"""A real scrapyd on loopback."""

import json
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.support.cli import ROOT, environment, read_records, wait_until
from tests.support.redis_server import free_port


class Scrapyd:
    """Its Python has the dependencies, and the project only if it is `installed`."""

    def __init__(self, folder, project="crawlerproj", spider="links", installed=False):
        self.folder, self.port, self.project, self.spider = folder, free_port(), project, spider
        folder.mkdir()
        venv.create(folder / "venv", symlinks=True)
        self.python = folder / "venv/bin/python"
        # A folder named in a .pth file lends its packages, but not its own .pth files, which install the project.
        lent = sysconfig.get_path("purelib") + f"\n{ROOT}" * installed
        next(folder.glob("venv/lib/*/site-packages")).joinpath("lent.pth").write_text(lent)
        options = f"http_port = {self.port}\nitems_dir = items\npoll_interval = 0.2\nmax_proc = 4"
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\n{options}\n")
        with (folder / "log").open("w") as log:
            command = [self.python, "-m", "scrapyd"]
            self.process = subprocess.Popen(command, cwd=folder, env=environment(), stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def deploy(self, checkout):
        wait_until(lambda: self.call("daemonstatus.json"))
        config = checkout / "scrapy.cfg"
        config.write_text(config.read_text().replace(":6800", f":{self.port}"))
        command = [sys.executable, "-m", "scrapyd_client.deploy"]
        reply = subprocess.run(command, cwd=checkout, env=environment(), capture_output=True, text=True, check=True)
        return json.loads(reply.stdout)

    def call(self, endpoint, **form):
        url = f"http://127.0.0.1:{self.port}/{endpoint}"
        with (
            suppress(OSError),
            build_opener(ProxyHandler({})).open(url, urlencode(form, True).encode() or None) as reply,
        ):
            return json.load(reply)

    def schedule(self, settings, **arguments):
        pairs = [f"{name}={value}" for name, value in settings.items()]
        return self.call("schedule.json", project=self.project, spider=self.spider, setting=pairs, **arguments)["jobid"]

    def items(self, job):
        wait_until(lambda: self.call(f"status.json?job={job}")["currstate"] == "finished", timeout=120)
        return read_records(self.folder / f"items/{self.project}/{self.spider}/{job}.jl")
