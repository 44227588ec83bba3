"""A real OpenSearch on loopback, from the conda environment that scripts/test-opensearch installs."""

import http.client
import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.cli import ROOT, wait_until
from tests.support.ports import free_port

_JVM_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


class OpenSearch:
    """One node, started by `with`. Its data outlives `kill`. `settings` go into opensearch.yml."""

    def __init__(self, settings=None):
        self.port = free_port()
        self._settings = settings or {}
        self._process = None

    def url(self, index):
        return f"http://127.0.0.1:{self.port}/{index}"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="opensearch-"))
        try:
            self._lay_out(Path(os.environ.get("OPENSEARCH_PREFIX", ROOT / ".tools/opensearch")))
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _lay_out(self, prefix):
        if not (prefix / "libexec/opensearch").is_dir():
            raise RuntimeError(f"there is no OpenSearch in {prefix}: run these tests with scripts/test-opensearch")
        self._home = self._folder / "opensearch"
        shutil.copytree(prefix / "libexec/opensearch", self._home)
        (self._home / "plugins").mkdir(exist_ok=True)
        (self._home / "tmp").mkdir()
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "node.name": "test",
            "http.port": self.port,
            "transport.port": free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (self._home / "config/opensearch.yml").write_text(json.dumps(settings | self._settings))
        (self._folder / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
        self._java, self._user = prefix / "lib/jvm", {}
        if os.geteuid() == 0:
            self._hand_over(prefix)

    def _hand_over(self, prefix):
        """OpenSearch refuses to run as root, and another user may not be able to read the checkout."""
        self._java = self._folder / "lib/jvm"
        shutil.copytree(prefix / "lib/jvm", self._java, ignore=shutil.ignore_patterns("jmods", "src.zip"))
        for pattern in ("libz.so*", "libstdc++.so*", "libgcc_s.so*"):
            for library in (prefix / "lib").glob(pattern):
                shutil.copy(library, self._folder / "lib")
        nobody = pwd.getpwnam("nobody")
        for path in (self._folder, *self._folder.rglob("*")):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def start(self):
        env = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(self._java),
            "OPENSEARCH_TMPDIR": str(self._home / "tmp"),
            # With a hosts file of its own, Java never asks the machine's name server.
            "OPENSEARCH_JAVA_OPTS": f"{_JVM_OPTIONS} -Djdk.net.hosts.file={self._folder / 'hosts'}",
        }
        with (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [self._home / "bin/opensearch"],
                cwd=self._home,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **self._user,
            )
        wait_until(self._is_ready, timeout=240)

    def _is_ready(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"OpenSearch ended:\n{(self._folder / 'output').read_text()[-4000:]}")
        try:
            return self.ask("GET", "/_cluster/health?wait_for_status=yellow&timeout=1s").get("timed_out") is False
        except (OSError, http.client.HTTPException):
            return False

    def kill(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def ask(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            return json.loads(connection.getresponse().read())
        finally:
            connection.close()

    def documents(self, index, query=None):
        """The sources of an index's documents, by id."""
        self.ask("POST", f"/{index}/_refresh")
        found = self.ask("POST", f"/{index}/_search", {"size": 10_000, "query": query or {"match_all": {}}})
        return {hit["_id"]: hit["_source"] for hit in found["hits"]["hits"]}
