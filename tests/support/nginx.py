"""nginx serving a folder on loopback, and the two real documentation sites that Debian packages."""

import grp
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.ports import free_port, wait_for_port

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
POSTGRESQL_DOCS = Path("/usr/share/doc/postgresql-doc-15/html")

_CONFIG = """
daemon off;
# One process, which stays the user who started it and so can read that user's temporary folders.
master_process off;
{user}
pid nginx.pid;
error_log stderr;
events {{ worker_connections 8192; }}
http {{
    types {{
        text/html html htm; text/css css; text/javascript js; text/plain txt py; application/xml xml;
        application/json json; image/png png; image/jpeg jpg jpeg; image/gif gif; image/svg+xml svg;
    }}
    default_type application/octet-stream;
    log_format hits '$msec\\t$host\\t$request_method\\t$request_uri\\t$status\\t$bytes_sent\\t$sent_http_content_type';
    access_log access.log hits;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    keepalive_requests 1000000;
    server {{
        root "{root}";
        {directives}
    }}
}}
"""


class Hit(NamedTuple):
    #: When the response ended, by `time.time`.
    time: float
    host: str
    method: str
    path: str
    status: int
    sent: int
    content_type: str


class Nginx:
    """Serves `root` until closed. It follows symbolic links, which lead out of the Python documentation's tree.

    `certificate` is a PEM file with a key and its chain, and turns on TLS. `hosts` are further loopback addresses to
    listen on. `directives` go into the server block.
    """

    def __init__(self, root: Path, *, port=0, certificate=None, http2=False, gzip=False, hosts=(), directives=""):
        program = shutil.which("nginx", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
        if not program or not Path(root).is_dir():
            raise FileNotFoundError(f"{root if program else 'nginx'} is missing; scripts/test installs it")
        self._scheme = "https" if certificate else "http"
        self._scratch = tempfile.TemporaryDirectory(prefix="nginx-")
        self._folder = Path(self._scratch.name)
        self._access_log = self._folder / "access.log"
        if certificate:
            directives += f'ssl_certificate "{certificate}"; ssl_certificate_key "{certificate}";'
            directives += "ssl_protocols TLSv1.2 TLSv1.3;"
        if gzip:
            directives += "gzip on;"
        # Run by root, nginx gives its temporary folder to "nobody", who does not exist in a user namespace.
        user = f"user root {grp.getgrgid(0).gr_name};" if os.geteuid() == 0 else ""
        # Another process can take a free port before nginx does.
        for _ in range(3):
            self.port = port or free_port()
            options = " ssl" * bool(certificate) + " http2" * http2
            listens = [f"listen {host}:{self.port}{options};" for host in ("127.0.0.1", *hosts)]
            config = _CONFIG.format(user=user, root=Path(root).absolute(), directives="\n".join([*listens, directives]))
            if self._start(program, config):
                return
        errors = (self._folder / "error.log").read_text()
        self._scratch.cleanup()
        raise RuntimeError(f"nginx did not start: {errors}")

    def __enter__(self) -> "Nginx":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def url(self, path: str = "/", host: str = "127.0.0.1") -> str:
        return f"{self._scheme}://{host}:{self.port}{path}"

    @property
    def log(self) -> list[Hit]:
        lines = self._access_log.read_text().split("\n")[:-1]
        return [
            Hit(float(time), host, method, path, int(status), int(sent), content_type)
            for time, host, method, path, status, sent, content_type in (line.split("\t") for line in lines)
        ]

    def pages(self) -> list[str]:
        """The path of each HTML page that was served, repeats included."""
        return [hit.path for hit in self.log if hit.status == 200 and hit.content_type.startswith("text/html")]

    def clear_log(self) -> None:
        os.truncate(self._access_log, 0)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()

    def _start(self, program: str, config: str) -> bool:
        (self._folder / "nginx.conf").write_text(config)
        with (self._folder / "error.log").open("w") as errors:
            command = [program, "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors)
        return wait_for_port(self.port, self._process)
