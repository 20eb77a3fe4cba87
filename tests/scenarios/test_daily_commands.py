"""The commands of daily use spend most of their time starting, so they load little."""

import pytest

from support.world import skills


@pytest.mark.parametrize("command", [["sync"], ["switch", "other"], ["rollback"]])
def test_it_loads_no_parser_and_no_schema(world, command):
    source = world.repository("source", skills("a", "b"))
    world.run("add", source, "--only", "a", "--host", "claude,codex,gemini")
    world.run("add", source, "--only", "b", "--profile", "other")
    process = world.start(*command, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0
    assert "capstore.cli.daily" in loaded
    assert not loaded & {"click", "dataclasses", "yaml", "capstore.schemas.manifest"}
