"""`image`, and `test --containers`, as far as they need no container engine. `tests/containers/` has the rest."""

import io
import json
import os
import shutil
import subprocess
import tarfile

import pytest

from capstore.profiles.sandbox.bubblewrap import obstacle
from support import images
from support.catalogs import FIXTURES
from support.hooks import hooks_file
from support.world import contents, skill, write

REFUSALS = [
    ("image", "usage", "--output FILE or --push"),
    ("image -o a.tar --frozen --update", "usage", "not both"),
    ("image -o absent/a.tar", "bad-input", "cannot be written"),
    ("image -o a.tar --tag Agent", "bad-input", "not the name of an image"),
    ("image -o a.tar --host cursor", "bad-input", "no package with the program of cursor"),
    ("image -o a.tar --host claude@1 --host claude@2", "bad-input", "one version of each host"),
    ("image -o a.tar --host claude@soon", "bad-input", "not a version of claude"),
    (f"image --push 127.0.0.1:1/a@sha256:{'0' * 64}", "bad-input", "has a digest"),
    ("test --host claude@2", "usage", "need --containers"),
    ("test --containers --allow-network", "usage", "no network"),
    ("test --containers --engine absent", "bad-input", "absent is not installed"),
    ("test --containers --engine false", "bad-input", "false does not work"),
    ("test --compose absent/c.yaml", "bad-input", "cannot be written"),
]


def test_what_cannot_work_is_refused_before_anything_is_fetched(world):
    world.run("init", "--host", "claude")
    write(world.project, {"compose.yaml": "services: {}\n"})
    root = images.root_archive(world.top / "root.tar")
    before = contents(world.project)
    for line, error, cause in REFUSALS:
        assert cause in world.run(*line.split(), "--offline", code=2, error=error).err, line
    world.run("test", "--compose", "compose.yaml", "--offline", code=3, error="in-the-way")
    world.run("image", "-o", "a.tar", "--base", root, "--frozen", "--offline", code=1, error="stale-lock")
    world.run("image", "-o", "a.tar", "--frozen", "--offline", code=1, error="stale-lock")
    assert contents(world.project) == before


@pytest.mark.skipif(bool(obstacle()), reason="needs bubblewrap")
def test_an_image_serves_its_profile_and_a_changed_skill_changes_only_small_layers(world):
    write(
        world.project,
        {"greet/SKILL.md": skill("greet", "Run .claude/skills/greet/hi.sh"), "mine/SKILL.md": skill("mine")},
    )
    shutil.copytree(FIXTURES / "probe", world.project / "probe")
    write(world.project, {"greet/hi.js": 'require("left-pad")', "machine/left-pad/index.js": ""})
    world.env["NODE_PATH"] = str(world.project / "machine")
    assert "left-pad" not in world.run("add", "./greet", "--host", "claude").err
    world.run("add", "./probe", "--env", "PROBE_TOKEN", env={"PROBE_TOKEN": "hunter2-hunter2"})
    world.run("add", "--local", "./mine")
    check = "#!/bin/sh\n# awk is only named here.\nname=$(cat | git hash-object --stdin)\nnode -p 1; no-such-program\n"
    world.run("add", write(world.project / "check", {"hooks.json": hooks_file(Stop="sh check.sh"), "check.sh": check}))
    first, second = world.top / "first.tar", world.top / "second.tar"
    base = images.root_archive(world.top / "root.tar")
    built = world.run("image", "--base", base, "-o", first, "--json", env={"PROBE_TOKEN": "hunter2-hunter2"})
    made = built.json
    assert "`greet` names .claude/skills/greet, which a mounted project lacks" in built.text
    assert "in the image, the scripts of `greet` import left-pad" in built.text
    assert "the hooks of `check` will not find cat, git, sh, which" in built.text
    assert (made["variables"], made["written"]) == (["PROBE_TOKEN"], ["capstore.image.lock", "capstore.image.toml"])

    root = _unpacked(first, world.top / "root")
    traces = ["grep", "-rlF", "-e", "hunter2-hunter2", "-e", world.top, root]
    assert subprocess.run(traces, capture_output=True, text=True).stdout == ""
    before = contents(world.project, skip=())
    listed = _run(first, root, world.project, "capstore list --json && ls ~/.claude/skills >&2 && capstore verify >&2")
    assert [one["name"] for one in json.loads(listed.stdout)["capabilities"]] == ["check", "greet", "probe"]
    assert listed.stderr.startswith("greet\n")
    settings = json.loads(_run(first, root, world.project, "cat ~/.claude/settings.json").stdout)
    assert sorted(settings["permissions"]["additionalDirectories"]) == [
        "/capstore/objects",
        "/home/agent/.claude/skills",
    ]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}
    assert "serverInfo" in _run(first, root, world.project, "capstore mcp-run probe", json.dumps(hello) + "\n").stdout
    refused = _run(first, root, world.project, "! capstore gc && ! capstore remove --global greet && capstore list")
    assert refused.stderr.count("stays as it is") == 2
    assert contents(world.project, skip=()) == before

    write(world.project, {"greet/SKILL.md": skill("greet", "Say hello.")})
    world.run("remove", "probe")
    assert "made from another manifest" in _run(first, root, world.project, "true").stderr
    world.run("image", "-o", second, "--frozen", "--offline")
    new = [layer for layer in images.manifest(second)["layers"] if layer not in images.manifest(first)["layers"]]
    assert 0 < sum(layer["size"] for layer in new) < 100_000


def _unpacked(archive, root):
    for layer in images.manifest(archive)["layers"]:
        with tarfile.open(fileobj=io.BytesIO(images.blob(archive, layer["digest"]))) as tar:
            tar.extractall(root)
    return root


def _run(archive, root, project, script, given=""):
    """Start an image as an engine would, with this machine's programs in place of its base's."""
    settings = images.config(archive)["config"]
    mounts = [word for top in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", top, top)]
    mounts += [word for top in ("/capstore", "/home", "/usr/local/bin") for word in ("--bind", f"{root}{top}", top)]
    mounts += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", os.fspath(project), "/any/where"]
    command = [shutil.which("bwrap"), "--unshare-all", *mounts, "--chdir", "/any/where", *settings["Entrypoint"]]
    variables = dict(text.split("=", 1) for text in settings["Env"]) | {"PROBE_TOKEN": "given"}
    done = subprocess.run([*command, "sh", "-c", script], env=variables, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done
