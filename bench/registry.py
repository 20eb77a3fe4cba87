"""A pull from an OCI registry, beside one from nginx. Both run on loopback."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.cache import clone, many_skills, tree
from bench.lab import Lab, Row, medians, need_programs

NGINX = """daemon off; master_process off; pid pid; error_log stderr; events {}
http { access_log off; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp;
  scgi_temp_path tmp; server { listen ADDRESS; root cache; } }"""
REGISTRY = {
    "version": "0.1",
    "log": {"level": "error", "accesslog": {"disabled": True}},
    "storage": {"filesystem": {"rootdirectory": "data"}},
    "http": {"addr": "ADDRESS"},
}


def measure(lab: Lab) -> Iterator[Row]:
    need_programs({"docker-registry": "docker-registry", "nginx": "nginx-light"})
    author, folder = lab.machine("author"), lab.top / "servers"
    author.capstore("add", lab.repository("acme/hundred", many_skills(100)), "--all", "--host", "codex")
    author.capstore("add", tree(lab.top / "bulk", 3000))
    author.capstore("cache", "push", folder / "cache")
    with (
        serving(folder, ["nginx", "-p", str(folder), "-e", "stderr", "-c"], NGINX) as web,
        serving(folder, ["docker-registry", "serve"], json.dumps(REGISTRY)) as registry,
    ):
        author.capstore("cache", "push", f"oci://{registry}/cache")
        ours, theirs = medians(
            lambda: clone(lab, author).capstore("cache", "pull", f"oci://{registry}/cache", "--trust"),
            lambda: clone(lab, author).capstore("cache", "pull", f"http://{web}", "--trust"),
            rounds=7,
        )
    yield Row("pull 100 skills and 3,000 files from a registry", ours, 1.3, "from nginx", theirs)


@contextmanager
def serving(folder: Path, command: list[str], settings: str) -> Iterator[str]:
    """Start a server whose last argument is its settings, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / command[0]).write_text(settings.replace("ADDRESS", f"127.0.0.1:{port}"))
    with subprocess.Popen([*command, folder / command[0]], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            while not _listens(port):
                if server.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start")
                time.sleep(0.05)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
