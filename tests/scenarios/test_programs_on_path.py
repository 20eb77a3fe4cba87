"""A program on PATH finds the files beside it, as it does in its own folder."""

import json
import os

import pytest

from capstore.profiles.farm import programs
from capstore.store import disk
from support.world import skills, write

SCRIPTS = {
    "sh": '#!/bin/sh\ncat "$(dirname "$0")/../lib/words"; echo "$@"\n',
    "bash": '#!/bin/bash\ncd "$(dirname "${BASH_SOURCE[0]}")" && cat "$PWD/../lib/words"; echo "$@"\n',
    "python": (
        "#!/usr/bin/env python3\nimport pathlib, sys\n"
        "print((pathlib.Path(__file__).parent.parent / 'lib/words').read_text() + ' '.join(sys.argv[1:]))\n"
    ),
}
MANIFESTS = {
    "tool": {"capability.yaml": "name: kit\nkind: tool\nversion: 1.0.0\n"},
    "plugin": {".claude-plugin/plugin.json": json.dumps({"name": "kit"}), **skills("of-kit")},
}


def kit(world, kind, language):
    folder = write(world.top / "the kit", MANIFESTS[kind] | {"bin/say": SCRIPTS[language], "lib/words": "Hello, "})
    (folder / "bin/say").chmod(0o755)
    return folder


@pytest.mark.parametrize("language", SCRIPTS)
@pytest.mark.parametrize("kind", MANIFESTS)
@pytest.mark.parametrize("flags", [[], ["--editable"]])
def test_it_finds_its_own_files(world, kind, language, flags):
    world.run("add", kit(world, kind, language), "--all", "--host", "claude", *flags)
    assert world.run("run", "--", "sh", "-c", "say 'you  two'").out == "Hello, you  two\n"


@pytest.mark.parametrize("kind", MANIFESTS)
def test_repair_makes_the_same_farm_again(world, kind):
    world.run("add", kit(world, kind, "sh"), "--all", "--host", "claude")
    farm = os.path.realpath(world.project / ".capstore/current")
    disk.remove(farm)
    world.run("repair", "--offline")
    assert os.path.realpath(world.project / ".capstore/current") == farm
    assert world.run("run", "--", "say", "you").out == "Hello, you\n"


def test_one_that_an_earlier_release_linked_directly_is_mended_by_the_next_change(world, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(programs, "looks_at_own_path", lambda file: False)
        world.run("add", kit(world, "plugin", "sh"), "--all", "--host", "claude")
    assert "No such file" in world.run("run", "--", "say").err
    world.run("add", world.repository("other", skills("other")))
    assert world.run("run", "--", "say", "you").out == "Hello, you\n"
