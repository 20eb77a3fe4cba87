"""`publish`, and a registry as a source."""

import os
from pathlib import Path

import pytest

from capstore.store import disk
from support.cache_servers import docker_login, registry
from support.world import contents, skill, skills, write

pytestmark = pytest.mark.xdist_group("registries")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.fixture
def address(world, host):
    world.env |= docker_login(world.top, host)
    return f"oci://{host}/{disk.random_name()}/tidy"


def test_what_is_published_is_pinned_by_its_digest_until_an_update(world, address):
    files = {"SKILL.md": "---\ndescription: Tidies.\n---\nFirst.\n", "bin/run": "#!/bin/sh\n", "same": Path("bin/run")}
    folder = world.top / "source"
    world.commit(folder, files | {".gitignore": ".env\n"})
    write(folder, {".env": "KEY=hunter2"})
    first = world.run("publish", folder, f"{address}:1", "--json").json
    assert first["files"] == [".gitignore", "SKILL.md", "bin/run", "same"]
    os.utime(folder / "SKILL.md", (0, 0))
    assert world.run("publish", folder, f"{address}:1", "--json").json == first

    world.run("add", f"{address}:1", "--host", "claude")
    assert first["sha256"] in world.read("capstore.lock")
    assert contents(world.project / ".claude/skills/tidy")["same"] == (b"#!/bin/sh\n", True)
    world.run("publish", write(folder, {"SKILL.md": skill("tidy", "Second.")}), f"{address}:1")
    teammate = world.teammate()
    teammate.run("sync", "--frozen", env={"DOCKER_CONFIG": world.env["DOCKER_CONFIG"]})
    assert "First." in teammate.seen()["tidy"]
    world.run("update")
    assert "Second." in world.seen()["tidy"]


def test_a_catalog_is_published_and_used(world, address):
    world.run("publish", write(world.top / "catalog", skills("a", "b")), address)
    world.run("init", "--host", "claude")
    world.run("catalog", "add", "team", address)
    world.run("add", "b")
    assert list(world.seen()) == ["b"]


def test_what_cannot_be_published_or_found_is_explained(world, address):
    folder = write(world.top / "source", {"notes.txt": "No skill."})
    assert "there is no capability" in world.run("publish", folder, address, code=2, error="bad-input").err
    write(folder, {"SKILL.md": skill("a"), "out": Path("../../secret")})
    assert "out" in world.run("publish", folder, address, code=2, error="unsafe-tree").err
    write(folder, {"out": None})
    assert "names no artifact" in world.run("publish", folder, "https://x.invalid/a", code=2, error="bad-input").err
    assert (
        "docker login" in world.run("publish", folder, address, env={"DOCKER_CONFIG": "/"}, code=4, error="fetch").err
    )
    assert "does not have it" in world.run("add", f"{address}:absent", code=4, error="fetch").err


def test_adding_another_tag_moves_the_entry(world, address):
    for tag in ("1.0", "2.0"):
        world.run("publish", write(world.top / "source", {"SKILL.md": skill("tidy", tag)}), f"{address}:{tag}")
        world.run("add", f"{address}:{tag}", "--host", "claude")
        assert tag in world.seen()["tidy"]
    assert ":1.0" not in world.read("capstore.toml")


def test_files_that_users_would_lack_or_that_git_does_not_know_are_named(world, address):
    source = world.top / "source"
    world.commit(source, {"kit/tidy/SKILL.md": skill("tidy", "Read ../shared/ref.md."), "kit/shared/ref.md": "Facts."})
    assert "refers to ../shared/ref.md" in world.run("publish", source / "kit/tidy", address, "--dry-run").err
    assert "warning" not in world.run("publish", source / "kit", address).err
    world.run("add", address, "--host", "claude")
    assert world.read(".claude/skills/tidy/../shared/ref.md") == "Facts."
    write(source, {"kit/.env": "KEY=1"})
    assert "does not track 1 file of it, such as .env" in world.run("publish", source / "kit", address, "--dry-run").err


def test_a_signature_that_no_longer_holds_is_named(world, address):
    folder = write(world.top / "catalog", skills("a"))
    world.run("key", "generate", world.top / "key")
    world.run("catalog", "sign", folder, "--key", world.top / "key")
    assert "signed" not in world.run("publish", folder, address, "--dry-run").err
    assert "since it was signed" in world.run("publish", write(folder, skills("b")), address, "--dry-run").err


@pytest.mark.parametrize("is_in_ignored_folder", [False, True])
def test_an_ignore_file_counts_where_git_would_not_read_it(world, is_in_ignored_folder):
    folder = write(world.top / "outer/dist", {"SKILL.md": skill("a"), ".gitignore": ".env\n", "deep/.env": "TOKEN=1"})
    if is_in_ignored_folder:
        world.commit(folder.parent, {".gitignore": "dist\n"})
    said = world.run("publish", folder, "oci://x.invalid/a:1", "--dry-run", "--json")
    assert said.json["files"] == [".gitignore", "SKILL.md"]
    assert "git does not track 2 files" in said.err


def test_a_file_that_may_hold_secrets_is_named(world):
    folder = write(world.top / "source", {"SKILL.md": skill("a"), ".env": "TOKEN=1", ".env.example": "TOKEN="})
    assert "warning: .env may hold secrets" in world.run("publish", folder, "oci://x.invalid/a:1", "--dry-run").err
