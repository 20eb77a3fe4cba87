"""The user's settings, comments, entries and files outlast whatever capstore does around them."""

import json
import os
import shutil
import tomllib

import pytest

from capstore.store import disk
from support.catalogs import FIXTURES, entry
from support.crashing import Snapshot, at_change
from support.world import contents, skill, skills, tamper, write

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def entries(world, table="capabilities"):
    return tomllib.loads(world.read("capstore.toml"))[table]


def add_cat(world, *arguments, **settings):
    return world.run("add", "--mcp", "s", "--no-health", *arguments, "--", "cat", **settings)


def test_adding_again_keeps_every_key_that_was_not_typed(world):
    key = world.run("key", "generate", world.top / "key").out.strip()
    shutil.copytree(FIXTURES / "probe", world.top / "probe")
    world.run("catalog", "sign", world.top / "probe", "--key", world.top / "key")
    source = world.repository("probe", {})
    settings = f'ref = "main"\nkeys = ["{key}"]  # Ours.\nargs = ["server.py"]\nhealth-timeout = 9\nvariables.A = "b"\n'
    write(world.project, {"capstore.toml": f'[capabilities.probe]\ngit = "{source}"\n{settings}'})
    world.run("sync", "--trust")
    text, before = world.read("capstore.toml"), entries(world)["probe"]
    world.run("add", source, "--env", "NEW", "--host", "claude")
    assert entries(world)["probe"] == before | {"env": ["NEW"]}
    assert text in world.read("capstore.toml")
    assert world.run("add", source, "--json").json["changed"] is False
    assert "leaves out NEW" in world.run("add", source, "--env", "OTHER").err


def test_adding_again_keeps_a_range_and_a_catalogs_settings(world):
    key = world.run("key", "generate", world.top / "key").out.strip()
    write(world.top / "catalog", entry("a", "1.0.0") | entry("a", "2.0.0"))
    world.run("catalog", "sign", world.top / "catalog", "--key", world.top / "key")
    source = world.repository("catalog", {})
    world.run("catalog", "add", "team", f"{source}#main", "--key", key, "--layer", "local")
    world.run("catalog", "add", "team", source)
    assert entries(world, "catalogs")["team"] == {"git": source, "ref": "main", "layer": "local", "keys": [key]}
    world.run("add", "a@^1")
    world.run("add", "a", "--env", "KEY")
    assert entries(world)["a"] == {"version": "^1", "env": ["KEY"]}


def test_a_server_at_another_address_does_not_inherit_the_headers(world):
    add = ["add", "--mcp", "--as", "far", "--no-health"]
    world.run(*add, "https://a.example/mcp", "--env", "TOKEN")
    world.run(*add, "https://a.example/v2")
    assert "Authorization" in entries(world)["far"]["headers"]
    assert "does not get its headers" in world.run(*add, "https://b.example/mcp").err
    assert "headers" not in entries(world)["far"]


def test_adding_again_does_not_approve_what_a_clone_had_written(world):
    write(world.project, {"capstore.toml": '[capabilities.s]\ncommand = "cat"\nhealth = ["touch", "ran"]\n'})
    add_cat(world, code=6, error="not-trusted")


NOTES = {
    "opencode": ("opencode.json", [('"mcp": {', " // one\n"), ('"type": "local",', " /* two */")]),
    "claude": (".mcp.json", [('"capstore",', " // one"), ('"args": [', " // two")]),
    "codex": (".codex/config.toml", [("[mcp_servers.s]", " # one"), ('"capstore"', "\n# two")]),
    "continue": (".continue/mcpServers/capstore.yaml", [("mcpServers:", " # one"), ('"s"]}', " # two")]),
}


@pytest.mark.parametrize("host", NOTES)
@pytest.mark.parametrize("command", [["remove", "s"], ["rollback"], ["add", "--mcp", "s", "--env", "E", "--", "cat"]])
def test_comments_in_and_around_our_entry_stay(world, host, command):
    add_cat(world, "--host", host)
    place, notes = NOTES[host]
    for anchor, note in notes:
        assert anchor in world.read(place)
        write(world.project, {place: world.read(place).replace(anchor, anchor + note, 1)})
    world.run(*command)
    assert [world.read(place).count(word) for word in (" one", " two")] == [1, 1]
    assert ("mcp-run" in world.read(place)) == (command[0] == "add")


def test_a_line_inside_our_block_of_an_ignore_file_stays(world):
    world.git(world.project, "init", "-q")
    world.run("add", FIXTURES / "greeter", "--host", "claude")
    exclude = ".git/info/exclude"
    write(world.project, {exclude: world.read(exclude).replace("# capstore end", "/mine\n# capstore end")})
    world.run("add", world.repository("source", skills("a")))
    world.run("rollback", "--to", "0")
    assert (world.read(exclude).count("/mine\n"), "capstore" in world.read(exclude)) == (1, False)


THEIRS = {
    ".mcp.json": '{"mcpServers": {"z": {"command": "cat"}, "own": {\n  // Why I need this.\n  "command":   "cat"}}}\n',
    ".codex/config.toml": "[mcp_servers.own]\ncommand = 'cat'  # Why.\n\n[other]\nkey = 1\n",
}


def test_an_import_that_fails_at_any_step_leaves_the_same_bytes(world):
    before = contents(write(world.project, THEIRS))
    snapshot, undone = Snapshot(world), 0

    def fail():
        raise OSError(5, "Input/output error")

    for number in range(1, 500):
        snapshot.restore()
        code = world.run("import", "--no-health", prepare=at_change(number, fail), code=None).code
        if code == 7:
            undone += 1
            assert contents(world.project) == before, number
        if code == 8 or (code == 0 and undone):  # It is past the commit.
            break
    assert undone > 5


@pytest.mark.parametrize("edited_since", [False, True])
def test_a_rollback_of_import_keeps_an_entry_that_was_only_adopted(world, edited_since):
    text = '{"mcpServers": {"far": {"type": "http", "url": "https://far.example/mcp"}}}\n'
    write(world.project, {".mcp.json": text})
    world.run("import", "--no-health")
    if edited_since:
        write(world.project, {".mcp.json": (text := f"// Since.\n{text}")})
    world.run("rollback")
    assert world.read(".mcp.json") == text


def test_a_rollback_keeps_a_folder_that_equalled_our_copy(world):
    before = contents(write(world.project, {".cursor/skills/a/SKILL.md": skill("a")}))
    world.run("add", world.repository("source", skills("a")), "--host", "cursor")
    world.run("status")
    world.run("rollback")
    assert contents(world.project) == before


@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": '{"mine": {"command": "cat"}}'},
        {".github/mcp.json": '{"mcpServers": {"mine": {"command": "cat"}}}'},
    ],
    ids=["flat", "in another file"],
)
def test_an_edit_does_not_hide_the_users_servers_from_copilot(world, files):
    before = contents(write(world.project, files))
    refused = add_cat(world, "--host", "copilot", "--json", code=3, error="would-hide").json["error"]
    assert (refused["code"], "mine" in refused["message"]) == ("would-hide", True)
    assert contents(world.project) == before
    world.run("import", "--host", "copilot", "--no-health")
    add_cat(world)
    assert {key: sorted(table) for key, table in json.loads(world.read(".mcp.json")).items()} == {
        "mcpServers": ["mine", "s"]
    }
    world.run("rollback", "--to", "0")
    assert contents(world.project) == before


@as_root
def test_roots_edit_keeps_the_owner(world):
    write(world.project, {".mcp.json": "{}"})
    world.run("add", world.repository("source", skills("a")), "--host", "claude,cursor")
    paths = [world.project / name for name in (".mcp.json", "capstore.toml", "capstore.lock", ".cursor/skills/a")]
    for path in paths:
        os.chown(path, 1234, 4321)
    add_cat(world)
    world.repository("source", skills("a", body="Newer."))
    world.run("update")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (*paths, paths[-1] / "SKILL.md")} == {(1234, 4321)}


@pytest.mark.parametrize("has_listing", [True, False])
def test_gc_keeps_what_was_saved_inside_an_object(world, has_listing):
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    tamper(world.project / ".claude/skills/a/template.md", "Mine.")
    if not has_listing:
        disk.remove(str(world.store / "listings" / world.listed()["a"]["hash"]))
    for body in ("Two.", "Three."):
        world.repository("source", skills("a", body=body))
        world.run("update")
    assert "would be kept" in world.run("gc", "--keep", "0", "--dry-run").err
    said = world.run("gc", "--keep", "0").err
    (kept,) = world.store.glob("rescued/*/template.md")
    assert (kept.read_text(), str(kept.parent) in said) == ("Mine.", True)


def a_month_later(world):
    world.run("gc", "--keep", "0", cwd=world.home)
    for path in (*world.store.glob("roots/*/owner"), *world.store.glob("checkouts/*-*")):
        record = json.loads(path.read_text())
        if record["vanished"]:
            path.write_text(json.dumps(record | {"vanished": record["vanished"] - 31 * 86400}))
    return world.run("gc", "--keep", "0", cwd=world.home)


@pytest.mark.parametrize("state", ["forbidden", "garbled"])
def test_gc_keeps_a_project_whose_state_it_cannot_read(world, state):
    if state == "forbidden" and os.geteuid() == 0:
        pytest.skip("root can read everything")
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    write(world.project, {".capstore/id": "" if state == "garbled" else world.read(".capstore/id")})
    (world.project / ".capstore").chmod(0o755 if state == "garbled" else 0)
    assert "cannot be read" in a_month_later(world).err
    (world.project / ".capstore").chmod(0o755)
    assert list(world.seen()) == ["a"]


@pytest.mark.parametrize("lost", ["roots", "roots/*", "roots/*/2"])
@pytest.mark.parametrize("first", ["gc", "repair", "sync"])
def test_lost_roots_are_made_again(world, lost, first):
    source = world.repository("source", skills("a", "b"))
    for name in "ab":
        world.run("add", source, "--only", name, "--host", "claude")
    for path in list(world.store.glob(lost)):
        disk.remove(str(path))
    world.run(first, cwd=world.home if first == "gc" else None)
    a_month_later(world)
    world.run("status")
    assert list(world.seen()) == ["a", "b"]
    world.run("rollback", "--offline")
    assert list(world.seen()) == ["a"]


def test_gc_deletes_nothing_while_it_does_not_know_whose_roots_were_lost(world):
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    for name in ("roots", "checkouts"):
        disk.remove(str(world.store / name))
    assert "nothing was deleted" in a_month_later(world).err
    assert list(world.seen()) == ["a"]
    world.run("repair")
    (world.store / "checkouts/unknown").unlink()
    assert a_month_later(world).err == ""
    world.run("status")


def test_gc_goes_on_a_month_after_both_a_project_and_its_roots_went(world):
    world.run("add", world.repository("source", skills("a")))
    for folder in (world.store / "roots", world.project):
        disk.remove(str(folder))
    assert f"what {world.project} uses" in world.run("gc", cwd=world.home).err
    a_month_later(world)
    assert list((world.store / "objects").iterdir()) == []


def test_gc_does_not_widen_a_contract(world):
    world.run("add", "--mcp", "mine", "--", "python3", FIXTURES / "probe/server.py")
    write(
        world.project, {"capstore.toml": world.read("capstore.toml") + '[activation.mine]\ntask-shapes = ["review"]\n'}
    )
    before = world.run("contract", "compile", "--shape", "review").json
    world.run("gc")
    assert world.run("contract", "compile", "--shape", "review").json == before
    assert "mine/echo" in before["tools"]
    disk.remove(str(world.store / "probes"))
    assert "allows all of its tools" in world.run("contract", "compile", "--shape", "review").err


def test_a_damaged_object_that_cannot_be_fetched_again_is_not_linked(world):
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    tamper(world.project / ".claude/skills/a/SKILL.md", "Damaged.")
    for gone in (world.top / "source", world.store / "mirrors"):
        disk.remove(str(gone))
    world.project = write(world.top / "other", {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    assert world.run("sync", "--json", code=5, error="damaged-store").json["error"]["code"] == "damaged-store"
    assert world.seen() == {}


def test_another_work_trees_link_does_not_hide_a_skill_of_the_users_from_git(world):
    world.commit(world.project)
    world.run("add", FIXTURES / "greeter", "--host", "claude")
    world.commit(world.project)
    linked = world.top / "linked"
    world.git(world.project, "worktree", "add", "-q", linked)
    write(linked, {".claude/skills/greeter/SKILL.md": "Mine."})
    assert world.git(linked, "status", "--porcelain", "-uall") == "?? .claude/skills/greeter/SKILL.md"
    assert world.git(world.project, "status", "--porcelain") == ""


def test_a_file_that_another_work_trees_link_hides_from_git_is_named(world):
    world.commit(world.project)
    linked = world.top / "linked"
    world.git(world.project, "worktree", "add", "-q", linked)
    write(linked, {".claude/commands/explain.md": "Mine.", ".claude/settings.local.json": "{}"})
    line = f"`git -C {linked} add --force .claude/commands/explain.md`"
    assert line in world.run("add", FIXTURES / "explain", FIXTURES / "greeter", "--host", "claude").err
    assert line in world.run("status").out
    world.git(linked, "add", "--force", ".claude/commands/explain.md")
    assert "git ignores" not in world.run("status").out


def test_the_folder_that_a_pull_leaves_for_its_bytecode_is_not_in_the_way(world):
    world.commit(world.project)
    world.run("add", FIXTURES / "greeter", "--host", "claude")
    clone = world.teammate()
    write(clone.project / ".claude/skills/greeter", {"scripts/__pycache__/a.pyc": "", "notes": "Mine."})
    clone.run("sync", "--trust", code=3, error="in-the-way")
    (clone.project / ".claude/skills/greeter/notes").unlink()
    clone.run("sync", "--trust")
    assert list(clone.seen()) == ["greeter"]
