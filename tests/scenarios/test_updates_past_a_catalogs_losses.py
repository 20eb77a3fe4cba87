"""What a catalog has dropped, renamed or broken stays as it is locked, and the rest is updated."""

import json

import pytest

from support.catalogs import versions
from support.world import skills

NAMES = ("app", "core", "other")


def publish(world, released, listed=None, **top):
    """`released` has each plugin's version. `listed` replaces some of their entries, or drops them with None."""
    files, entries = {}, {}
    for name, version in released.items():
        manifest = {"name": name, "version": version}
        if name == "app":
            manifest["dependencies"] = [{"name": "core", "version": "^1"}]
        plugin = skills(f"of-{name}") | {".claude-plugin/plugin.json": json.dumps(manifest)}
        files |= {f"{name}/{path}": text for path, text in plugin.items()}
        entries[name] = {"name": name, "source": f"./{name}"}
    market = {"name": "acme", "plugins": list(filter(None, (entries | (listed or {})).values()))} | top
    return world.repository("market", files | {".claude-plugin/marketplace.json": json.dumps(market)})


def installed(world):
    return [versions(world)[name] for name in NAMES]


@pytest.fixture(autouse=True)
def added(world):
    world.run("init", "--host", "claude")
    world.run("catalog", "add", "acme", publish(world, dict.fromkeys(NAMES, "1.0.0")))
    world.run("add", "app", "other")


@pytest.mark.parametrize(("dropped", "expected"), [("app", ["1.0.0", "1.1.0"]), ("core", ["1.1.0", "1.0.0"])])
def test_a_dropped_entry_or_dependency_costs_only_itself(world, dropped, expected):
    publish(world, dict.fromkeys(NAMES, "1.1.0"), {dropped: None}, renames={dropped: None})
    rows = {row["name"]: row["latest"] for row in json.loads(world.run("outdated", "--json").out)["capabilities"]}
    assert (rows[dropped], rows["other"]) == (None, "1.1.0")
    said = world.run("update", code=2, error="unknown-capability").err
    assert f"the catalog acme no longer has `{dropped}`\n" in said
    assert installed(world) == [*expected, "1.1.0"]
    world.teammate().run("sync", "--frozen", "--trust")


def test_a_renamed_plugin_is_named_by_its_last_name(world):
    publish(world, {"app": "1.1.0", "core": "1.0.0", "third": "1.1.0"}, renames={"other": "second", "second": "third"})
    assert "it is called `third` now" in world.run("update", code=2, error="unknown-capability").err
    world.run("remove", "other")
    world.run("add", "third")
    world.run("update")
    assert (versions(world)["app"], versions(world)["third"]) == ("1.1.0", "1.1.0")


def test_a_broken_entry_costs_only_itself(world):
    publish(world, dict.fromkeys(NAMES, "1.1.0"), {"other": {"name": "other", "source": "./absent"}})
    assert "absent, which does not exist" in world.run("update", code=2, error="bad-input").err
    assert installed(world) == ["1.1.0", "1.1.0", "1.0.0"]


def test_an_entry_that_points_to_a_missing_folder_costs_only_itself(world):
    far = {"source": "git-subdir", "url": world.repository("far", skills("a")), "path": "absent"}
    publish(world, dict.fromkeys(NAMES, "1.1.0"), {"other": {"name": "other", "source": far}})
    world.run("update", "--trust", code=2, error="nothing-there")
    assert installed(world) == ["1.1.0", "1.1.0", "1.0.0"]


def test_a_dependency_whose_only_version_is_out_of_range_stays(world):
    publish(world, {"app": "1.1.0", "core": "2.0.0", "other": "1.1.0"})
    assert "`core` stays at 1.0.0: its catalog now has 2.0.0" in world.run("update").err
    assert installed(world) == ["1.1.0", "1.0.0", "1.1.0"]
