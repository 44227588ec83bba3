"""A real redis-server, or a cluster of three, on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

SLOTS = 16384


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


class _StartedByWith:
    """Closes what was started, also if starting fails half way."""

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()


class RedisServer(_StartedByWith):
    """One server, started by `with` or `start`. With `aof` its data outlives `kill`; without, a restart is empty.

    `config` holds more directives, with underscores for hyphens: `maxmemory_policy="allkeys-lru"`.
    """

    def __init__(self, *, aof=False, password=None, **config):
        self.port = free_port()
        self.password = password
        self.folder = Path(tempfile.mkdtemp(prefix="redis-"))
        self.config = {"bind": "127.0.0.1", "save": "", "appendonly": "yes" if aof else "no", **config}
        if password:
            self.config["requirepass"] = password
        self.process = None

    @property
    def url(self):
        return f"redis://{f':{self.password}@' if self.password else ''}127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, password=self.password, retry=Retry(NoBackoff(), 0))

    def start(self):
        program = shutil.which("redis-server")
        if program is None:
            raise RuntimeError("these tests need redis-server 7 or later on PATH")
        options = {"port": self.port, "dir": self.folder, "logfile": self.folder / "log", **self.config}
        words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
        self.process = subprocess.Popen([program, *words], stdin=subprocess.DEVNULL)
        wait_until(self._answers, "redis-server to start")
        return self

    def _answers(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"redis-server ended:\n{(self.folder / 'log').read_text()}")
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def stop(self):
        """Shut down in good order, keeping the data folder."""
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def _end(self, how):
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def restart(self):
        """Kill the server if it runs, and start it on the same port and folder."""
        self.kill()
        self.start()

    def cpu_seconds(self):
        """Return the CPU time that the running server has used."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class RedisCluster(_StartedByWith):
    """Three masters with a third of the slots each. `nodes` can be killed and restarted one by one."""

    def __init__(self, *, aof=False, **config):
        self.nodes = [RedisServer(aof=aof, cluster_enabled="yes", cluster_port=free_port(), **config) for _ in range(3)]

    @property
    def url(self):
        return self.nodes[0].url

    def start(self):
        for node in self.nodes:
            node.start()
        for index, node in enumerate(self.nodes):
            with node.client() as client:
                client.execute_command("CLUSTER SET-CONFIG-EPOCH", index + 1)
                client.execute_command("CLUSTER ADDSLOTSRANGE", SLOTS * index // 3, SLOTS * (index + 1) // 3 - 1)
                for other in self.nodes[:index]:
                    client.execute_command("CLUSTER MEET", "127.0.0.1", other.port, other.config["cluster_port"])
        self.wait_until_whole()
        return self

    def wait_until_whole(self):
        wait_until(lambda: all(map(self._sees_all, self.nodes)), "the cluster to form")

    @staticmethod
    def _sees_all(node):
        with node.client() as client:
            info = client.execute_command("CLUSTER INFO")
        return info["cluster_state"] == "ok" and int(info["cluster_slots_ok"]) == SLOTS

    def cpu_seconds(self):
        return sum(node.cpu_seconds() for node in self.nodes)

    def close(self):
        for node in self.nodes:
            node.close()
