"""A real redis-server, a cluster of three, or a master and replica under Sentinel, on free loopback ports."""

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

    `config` holds more directives, with underscores for hyphens: `maxmemory_policy="allkeys-lru"`. `tls` is an
    Authority and the names on the server's certificate.
    """

    def __init__(self, *, aof=False, password=None, tls=None, **config):
        self.port = free_port()
        self.password = password
        self.folder = Path(tempfile.mkdtemp(prefix="redis-"))
        self.config = {"bind": "127.0.0.1", "save": "", "appendonly": "yes" if aof else "no", **config}
        if password:
            self.config["requirepass"] = password
        self._tls = {"ssl": True, "ssl_cert_reqs": "none"} if tls else {}
        if tls:
            authority, *names = tls
            pem = authority.write_certificate(self.folder / "server.pem", *names)
            self.config |= {"port": 0, "tls_port": self.port, "tls_cert_file": pem, "tls_key_file": pem}
            self.config |= {"tls_ca_cert_file": authority.file, "tls_auth_clients": "no"}
            self.config |= {"tls_cluster": "yes", "tls_replication": "yes"}
        #: What comes before the directives on the command line.
        self.arguments = []
        self.process = None

    @property
    def url(self):
        scheme = "rediss" if self._tls else "redis"
        return f"{scheme}://{f':{self.password}@' if self.password else ''}127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, password=self.password, retry=Retry(NoBackoff(), 0), **self._tls)

    def start(self):
        program = shutil.which("redis-server")
        if program is None:
            raise RuntimeError("these tests need redis-server 7 or later on PATH")
        options = {"port": self.port, "dir": self.folder, "logfile": self.folder / "log", **self.config}
        words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
        self.process = subprocess.Popen([program, *self.arguments, *words], stdin=subprocess.DEVNULL)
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
    """Three masters with a third of the slots each. `nodes` can be killed and restarted one by one.

    `config` is for all of them, and `each` has more for each in turn.
    """

    def __init__(self, *, each=({}, {}, {}), **config):
        self.nodes = [RedisServer(cluster_enabled="yes", cluster_port=free_port(), **config, **own) for own in each]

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


class RedisSentinels(_StartedByWith):
    """A `master` and a `replica` as the service "main", and two `sentinels`, of which the first alone fails over."""

    def __init__(self, *, password=None, sentinel_password=None, tls=None):
        config = {"password": password, "tls": tls, "masterauth": password or "", "repl_diskless_sync_delay": 0}
        self.master, self.replica = RedisServer(**config), RedisServer(**config)
        self.replica.arguments = ["--replicaof", "127.0.0.1", str(self.master.port)]
        self.sentinels = [RedisServer(password=sentinel_password, tls=tls) for _ in range(2)]
        for sentinel, patience in zip(self.sentinels, (1000, 600_000), strict=True):
            lines = [f"monitor main 127.0.0.1 {self.master.port} 1", f"down-after-milliseconds main {patience}"]
            lines += ["failover-timeout main 5000", *([f"auth-pass main {password}"] if password else [])]
            (sentinel.folder / "conf").write_text("".join(f"sentinel {line}\n" for line in lines))
            sentinel.arguments = [sentinel.folder / "conf", "--sentinel"]
        self.addresses = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{self.addresses}/main"

    def start(self):
        self.master.start()
        with self.replica.start().client() as client:
            wait_until(lambda: client.info("replication")["master_link_status"] == "up", "the replica")
        for sentinel in self.sentinels:
            sentinel.start()
        with self.sentinels[0].client() as client:
            wait_until(
                lambda: [each["master-link-status"] for each in client.sentinel_slaves("main")] == ["ok"],
                "Sentinel to find the replica",
            )
        return self

    def close(self):
        for server in (*self.sentinels, self.replica, self.master):
            server.close()
