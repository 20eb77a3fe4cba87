"""npm and PyPI packages, and per-platform archives."""

import hashlib
import json
import re
import shutil
import subprocess

import pytest

from capstore.store import disk
from capstore.store.facts import this_platform
from support.catalogs import FIXTURES
from support.mcp import session
from support.registries import publish_npm, publish_sdist, publish_wheel, tarball
from support.servers import Quiet, serving
from support.world import tamper, write

FILES = "npm:@modelcontextprotocol/server-filesystem"


def test_real_servers_and_tools_are_pinned_rebuilt_alike_and_relocatable(world):
    world.run("add", "--mcp", FILES, "--as", "files", "--host", "claude", "--", ".")
    world.run("add", "--mcp", "--", "uvx", "mcp-server-time", "--local-timezone", "UTC")
    world.run("add", "pypi:ruff")
    assert world.run("run", "--", "ruff", "--version").out == f"ruff {world.listed()['ruff']['version']}\n"
    lock = world.read("capstore.lock")
    assert lock.count("sha512-") > 20
    assert "sys_platform" in lock
    assert "://" not in lock

    teammate = world.teammate()
    assert FILES in teammate.run("sync", "--frozen", code=6, error="not-trusted").err
    teammate.run("sync", "--frozen", "--trust")
    assert [one["hash"] for one in teammate.listed().values()] == [one["hash"] for one in world.listed().values()]

    teammate.env["CAPSTORE_HOME"] = str(teammate.store.rename(teammate.top / "moved store"))
    teammate.run("sync", "--offline")
    inner = write(teammate.project / "inner", {})
    with session(teammate, "mcp-run", "files", cwd=inner) as server:
        assert server.call("list_allowed_directories").endswith(str(teammate.project))
    with session(teammate, "mcp-run", "mcp-server-time", cwd=inner) as server:
        assert "UTC" in server.call("get_current_time", timezone="UTC")
    assert list((teammate.top / "moved store/bytecode").rglob("mcp_server_time"))
    teammate.run("verify")


@pytest.fixture
def registry(world):
    folder = write(world.top / "registry", {})
    with serving(folder) as url:
        world.env |= {"npm_config_registry": url, "UV_DEFAULT_INDEX": url}
        yield lambda package, files: publish_npm(folder, url, package, files)


@pytest.mark.parametrize("is_usual", [True, False])
def test_a_locked_package_is_taken_from_its_usual_place_or_else_from_where_the_registry_says(world, is_usual):
    asked, folder = [], write(world.top / "registry", {})

    class Noting(Quiet):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    with serving(folder, Noting) as url:
        publish_npm(folder / "npm", f"{url}/npm", {"name": "demo", "version": "1.0.0", "bin": "cli.js"}, {"cli.js": ""})
        if not is_usual:
            (folder / "npm/demo/-").rename(folder / "npm/demo/files")
            index = folder / "npm/demo/index.html"
            index.write_text(index.read_text().replace("/-/", "/files/"))
        env = {"npm_config_registry": f"{url}/npm/", "npm_config_replace_registry_host": "never"}
        world.run("add", "npm:demo", "--host", "claude", env=env)
        asked.clear()
        teammate = world.teammate()
        teammate.run("sync", "--frozen", "--trust", env=env)
    assert teammate.listed()["demo"]["hash"] == world.listed()["demo"]["hash"]
    assert asked[0] == "/npm/demo/-/demo-1.0.0.tgz"
    assert (len(asked) == 1) == is_usual


def publish_tool(registry, version, **package):
    script = f"#!/usr/bin/env node\nconsole.log('{version}', require('fs').existsSync(__dirname + '/made'))\n"
    registry({"name": "demo", "version": version, "bin": "cli.js"} | package, {"cli.js": script})


def test_a_package_keeps_its_version_until_update_and_rolls_back_offline(world, registry):
    publish_tool(registry, "1.0.0")
    world.run("add", "npm:demo@^1")
    for version in ("1.1.0", "2.0.0"):
        publish_tool(registry, version)
    disk.remove(str(world.home / ".npm"))
    world.run("sync")
    assert world.run("run", "--", "demo").out == "1.0.0 false\n"
    world.run("update")
    assert world.run("run", "--", "demo").out == "1.1.0 false\n"
    disk.remove(str(world.top / "registry"))
    world.run("rollback", "--offline")
    assert world.run("run", "--", "demo").out == "1.0.0 false\n"


def test_a_swapped_tarball_is_refused(world, registry):
    publish_tool(registry, "1.0.0")
    world.run("add", "npm:demo")
    publish_tool(registry, "1.0.0", description="swapped")
    elsewhere = world.env | {"HOME": str(world.top / "h"), "npm_config_fetch_retries": "0"}  # npm would wait 70 s.
    assert (
        "locked digest"
        in world.teammate().run("sync", "--frozen", "--trust", env=elsewhere, code=5, error="mismatch").err
    )


def test_install_scripts_run_only_where_the_manifest_names_them_and_the_user_approves(world, registry):
    publish_tool(registry, "1.0.0", scripts={"postinstall": "touch made"})
    assert "skipped the install scripts of demo" in world.run("add", "npm:demo").err
    assert world.run("run", "--", "demo").out == "1.0.0 false\n"
    lock = world.read("capstore.lock")
    write(
        world.project,
        {"capstore.toml": world.read("capstore.toml").replace('"demo" }', '"demo", allow-scripts = ["demo"] }')},
    )
    assert "install scripts" in world.run("sync", code=6, error="not-trusted").err
    world.run("sync", "--trust")
    assert world.run("run", "--", "demo").out == "1.0.0 true\n"
    assert world.read("capstore.lock") == lock


def test_repair_replaces_a_generation_whose_build_gives_other_bytes_each_time(world, registry):
    publish_tool(registry, "1.0.0", scripts={"postinstall": "node -p 'crypto.randomUUID()' > made"})
    world.run("add", "npm:demo", "--allow-scripts", "demo")
    lock = world.read("capstore.lock")
    (made,) = (world.store / "objects").glob("*/**/demo/made")
    tamper(made, None)
    assert world.run("run", "--", "demo").out == "1.0.0 false\n"
    assert "generation 2 is active in its place" in world.run("repair", code=4).err
    assert world.run("run", "--", "demo").out == "1.0.0 true\n"
    assert world.read("capstore.lock") == lock


def test_a_source_build_runs_only_where_it_is_allowed(world, registry):
    publish_sdist(world.top / "registry")
    assert "allow-scripts" in world.run("add", "pypi:homemade", code=4, error="fetch").err
    world.run("add", "pypi:homemade", "--allow-scripts", "homemade")
    assert world.run("run", "--", "homemade").out == "built\n"


def test_a_capability_with_its_own_package_json(world, registry):
    registry({"name": "greeting", "version": "1.0.0"}, {"index.js": "module.exports = 'hello'"})
    files = {
        "tool/capability.yaml": "kind: tool\n",
        "tool/package.json": json.dumps({"bin": {"greet": "cli.js"}, "dependencies": {"greeting": "^1"}}),
        "tool/cli.js": "console.log(require('greeting'))",
    }
    world.run("add", write(world.project, files) / "tool")
    lock = world.read("capstore.lock")
    assert world.run("run", "--", "greet").out == "hello\n"
    registry({"name": "greeting", "version": "1.1.0"}, {"index.js": "module.exports = 'newer'"})
    write(world.project, {"tool/cli.js": "console.log(require('greeting') + '!')"})
    world.run("sync")
    assert (world.run("run", "--", "greet").out, world.read("capstore.lock")) == ("hello!\n", lock)


def test_a_repository_with_its_own_pyproject(world):
    files = {
        "pyproject.toml": '[project]\nname = "own"\ndependencies = ["iniconfig"]\nscripts.own = "own:main"\n',
        "src/own.py": "def main():\n    import iniconfig, server\n",
        "src/server.py": (FIXTURES / "probe/server.py").read_text(),
    }
    world.run("add", "--mcp", world.repository("own", files))
    assert re.search(r'"iniconfig==[\d.]+" = \["sha256:', world.read("capstore.lock"))
    with session(world, "mcp-run", "own") as server:
        assert server.call("echo", "hi") == "hi"


def test_per_platform_archives(world):
    platforms = {this_platform(): "here", "other/arch": "elsewhere"}
    with serving(world.top) as url:
        lines = ""
        for platform, word in platforms.items():
            data = tarball("release", {"bin/where": f"#!/bin/sh\necho {word}\n"})
            write(world.top, {f"{word}.tar.gz": data})
            lines += (
                f'"{platform}" = {{ url = "{url}/{word}.tar.gz", sha256 = "{hashlib.sha256(data).hexdigest()}" }}\n'
            )
        write(world.project, {"capstore.toml": f"[capabilities.where.archives]\n{lines}"})
        world.run("sync", "--trust")
        assert world.run("run", "--", "where").out == "here\n"
        assert "elsewhere.tar.gz" in world.read("capstore.lock")
        write(world.top, {"here.tar.gz": tarball("release", {"bin/where": "swapped"})})
        world.teammate().run("sync", "--frozen", "--trust", code=5, error="mismatch")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("recipe", ["store in the project", "copies"])
def test_a_container_that_has_only_the_project_at_another_path(world, recipe):
    if recipe == "copies":
        write(world.project, {"capstore.toml": 'link-mode = "copy"\n'})
    else:
        world.env["CAPSTORE_HOME"] = str(world.project / ".capstore/store")
    world.run("add", FIXTURES / "greeter", FIXTURES / "probe", "--host", "claude")
    mounts = ["--dev-bind", "/", "/", "--tmpfs", str(world.top), "--bind", str(world.project), f"{world.top}/workspace"]
    inside = ["bwrap", *mounts, "--unshare-net", "--chdir", f"{world.top}/workspace"]
    assert b"Greet" in subprocess.check_output([*inside, "cat", ".claude/skills/greeter/SKILL.md"], env=world.env)
    if recipe != "copies":
        env = world.env | {"CAPSTORE_HOME": f"{world.top}/workspace/.capstore/store"}
        ping = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
        assert b"echo" in subprocess.check_output([*inside, "capstore", "mcp-run", "probe"], env=env, input=ping)


class Cacheable(Quiet):
    """Lets clients keep each answer for ten minutes, as public registries do, and answers every request in full."""

    def send_head(self):
        del self.headers["If-Modified-Since"]
        return super().send_head()

    def end_headers(self):
        self.send_header("Cache-Control", "public, max-age=600")
        super().end_headers()


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_update_and_sync_get_a_release_that_the_package_managers_cache_does_not_know(world, ecosystem):
    folder = write(world.top / "registry", {})
    with serving(folder, Cacheable) as url:
        world.env |= {"npm_config_registry": url, "UV_DEFAULT_INDEX": url}

        def publish(version):
            if ecosystem == "npm":
                publish_tool(lambda package, files: publish_npm(folder, url, package, files), version)
            else:
                publish_wheel(folder, "demo", version)

        publish("1.0.0")
        world.run("add", f"{ecosystem}:demo")
        teammate = world.teammate()
        teammate.env |= {"npm_config_registry": url, "UV_DEFAULT_INDEX": url}
        teammate.run("sync", "--frozen", "--trust")
        publish("1.1.0")
        world.run("update")
        world.commit(world.project)
        teammate.git(teammate.project, "pull", "-q")
        teammate.run("sync", "--frozen", "--trust")
    for machine in (world, teammate):
        assert machine.run("run", "--", "demo").out.startswith("1.1.0")
