"""An image after one skill has changed, beside the first. Each goes to a registry on loopback."""

import json
import subprocess
from collections.abc import Iterator

from bench.cache import many_skills
from bench.lab import TOOLS, Lab, Row, medians, need_programs, wipe
from bench.registry import REGISTRY, serving
from capstore.store import disk

BASE = TOOLS / "debian.tar.gz"


def measure(lab: Lab) -> Iterator[Row]:
    need_programs({"docker-registry": "docker-registry", "debootstrap": "debootstrap"})
    make = ["make", "-C", TOOLS.parent, BASE.relative_to(TOOLS.parent), "SUDO="]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    author, folder, skills = lab.machine("author"), lab.top / "images", many_skills(100)
    author.capstore("add", lab.repository("acme/shipped", skills), "--all", "--host", "claude")
    author.capstore("add", "--mcp", "npm:@modelcontextprotocol/server-memory")
    author.capstore("add", "--mcp", "pypi:mcp-server-time")
    folder.mkdir()
    with serving(folder, ["docker-registry", "serve"], json.dumps(REGISTRY)) as registry:
        build = ["image", "--host", "claude", "--base", str(BASE), "--push", ""]

        def first() -> float:
            """All packages are in the store. No layer is written, and the registry has none."""
            wipe(author.home / ".local/share/capstore/mirrors/images")
            build[-1] = f"oci://{registry}/{disk.random_name()}"
            return author.capstore(*build)

        def after_a_change() -> float:
            path = next(path for path in skills if path.endswith("SKILL.md"))
            lab.repository("acme/shipped", {path: skills[path] + disk.random_name()})
            author.capstore("update")
            return author.capstore(*build)

        theirs, ours = medians(first, after_a_change, rounds=3)
    yield Row("push an image after changing one of 100 skills", ours, 0.1, "the first image", theirs)
