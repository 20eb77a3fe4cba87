"""What capstore says is what happened, and bad input gets a message."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from support.catalogs import FIXTURES, entry, team
from support.registries import publish_npm, publish_wheel
from support.servers import serving
from support.world import PROGRAM, contents, skill, skills, write


def shell(world, line):
    done = subprocess.run(["sh", "-c", line], cwd=world.project, env=world.env, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done


def test_status_passes_for_a_folder_that_is_built(world):
    package = {"name": "s", "version": "1.0.0", "bin": "s.js"}
    write(world.project, {"s/package.json": json.dumps(package), "s/s.js": "#!/usr/bin/env node\n"})
    world.run("add", "--mcp", "./s", "--no-health")
    world.run("status")
    write(world.project, {"s/s.js": "#!/usr/bin/env node\n// Changed.\n"})
    assert "has changed" in world.run("status", code=1).out


def test_status_sees_the_work_that_sync_has_in_other_profiles(world):
    write(world.project, {"own/SKILL.md": skill("own")})
    world.run("add", "./own", "--profile", "other")
    write(world.project, {"own/SKILL.md": skill("own", "Changed.")})
    assert "profile other" in world.run("status", code=1).out
    world.run("add", world.repository("source", skills("a")), "--profile", "far")
    teammate = world.teammate()
    teammate.run("sync", "--profile", "default")
    assert "far has not been fetched" in teammate.run("status").out
    teammate.run("sync")
    teammate.run("status")


@pytest.mark.parametrize(
    "text",
    [
        'capabilities.x = { git = "a/b", npm = "c" }',
        'capabilities."a b" = "*"',
        'capabilities.x = "newest please"',
        'capabilities.x = { command = "cat", env = ["A=b"] }',
        'hosts = ["clade"]',
        'profiles.a.extends = ["a"]',
        'platforms = ["amiga"]',
        'signed-by = ["me"]',
        "version = 2",
        'policy.deny.network = "yes"',
        "unknown = 1",
        'read-grants = "no"',
        'hosts = ["Claude-Code"]',
    ],
)
def test_validate_and_loading_agree_on_a_manifest(world, text):
    write(world.project, {"capstore.toml": text + "\n"})
    is_valid = world.run("validate", "capstore.toml", code=None).code == 0
    assert (world.run("sync", "--offline", code=None).code == 0) == is_valid
    assert is_valid == text.startswith(("read-grants", 'hosts = ["Claude'))


@pytest.mark.parametrize(
    "declared",
    ["kind: skill", "kind: tool\nentrypoint: absent", "kind: mcp-server\nmcp: {url: ftp://a}", "kind: resource"],
)
def test_validate_and_loading_agree_on_a_capability(world, declared):
    write(world.project, {"c/capability.yaml": declared})
    assert (world.run("validate", "c", code=None).code == 0) == (world.run("add", "./c", code=None).code == 0)


def test_validate_loads_the_lock(world):
    write(world.project, {"capstore.toml": "", "capstore.lock": 'version = 1\nprofiles.default.members = ["a@1"]\n'})
    assert "has no entry" in world.run("validate", ".", code=1).out


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_output_that_cannot_be_written_is_a_failure(world, redirection):
    if "full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    world.run("add", FIXTURES / "greeter")
    for command in ("list", "list --json", "contract compile --shape review", "env", "--help", "remove greeter"):
        done = shell(world, f"capstore {command} {redirection}")
        assert (done.returncode, b"error[system]" in done.stderr) == (2, True), command
    assert world.listed() == {}
    assert shell(world, f"capstore add {FIXTURES / 'greeter'} -q <&- >&- 2>&-").returncode == 0


@pytest.mark.parametrize("name", ["it's $HOME `x` \\", "new\nline", "no\xa0break\x1b", os.fsdecode(b"latin-\xe9")])
def test_env_quotes_any_path(world, name):
    try:
        world.project = write(world.top / name, {})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    world.run("add", FIXTURES / "shout", "--host", "codex", "-q")
    found = shell(world, 'eval "$(capstore env)" && command -v shout').stdout
    assert found == os.fsencode(world.project / ".capstore/current/bin/shout") + b"\n"


def test_a_path_with_a_colon_is_not_put_on_path(world):
    world.project = write(world.top / "a:b", {})
    world.env["CAPSTORE_HOME"] = str(world.top / "c:d")
    world.run("add", FIXTURES / "shout", "--no-health")
    assert world.run("env", "--json", code=2, error="bad-path").json["error"]["code"] == "bad-path"
    assert "cannot be put on PATH" in world.run("run", "--", "shout", code=2, error="bad-path").err


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("kind", ["git", "pypi", "npm"])
@pytest.mark.parametrize("kilobytes", [64, 200, 700])
def test_a_full_disk_is_named(world, kind, kilobytes):
    big = os.urandom(1 << 19).hex()
    with serving(write(world.top / "registry", {})) as url:
        world.env |= {"npm_config_registry": url, "UV_DEFAULT_INDEX": url}
        if kind == "pypi":
            publish_wheel(world.top / "registry", "big", "1.0", big)
        else:
            publish_npm(world.top / "registry", url, {"name": "big", "version": "1.0.0"}, {"data": big})
        source = world.repository("source", skills("a") | {"skills/a/data": big}) if kind == "git" else f"{kind}:big"
        small = ["bwrap", "--dev-bind", "/", "/", "--size", str(kilobytes << 10), "--tmpfs", world.home]
        done = subprocess.run([*small, PROGRAM, "add", source], cwd=world.project, env=world.env, capture_output=True)
    assert (done.returncode, b"free some space" in done.stderr) == (2, True), done.stderr.decode()


def test_update_follows_a_skill_that_moved_upstream(world):
    world.run("add", world.repository("source", skills("a", "b", "c")), "--all", "--host", "claude")
    moved = {"skills/a": None, "skills/eng/a/SKILL.md": skill("a", "Moved.")}
    world.repository("source", moved | skills("b", body="Newer."))
    assert world.run("outdated", "--json").json["capabilities"][0]["moved_to"] == "skills/eng/a"
    before = contents(world.project)
    assert "skills/eng/a" in world.run("update").err
    assert world.seen() == {"a": skill("a", "Moved."), "b": skill("b", "Newer."), "c": skill("c")}
    world.teammate().run("sync", "--frozen")
    world.run("rollback")
    assert contents(world.project) == before


def test_a_skill_that_is_gone_upstream_stays_and_the_others_move(world):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--host", "claude")
    world.repository("source", {"skills/a": None} | skills("b", body="Newer."))
    assert "the others were updated: b" in world.run("update", code=2, error="nothing-there").err
    assert world.seen() == {"a": skill("a"), "b": skill("b", "Newer.")}


def test_import_obeys_the_release_age(world):
    world.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    source = world.repository("source", skills("a"))
    del world.env["GIT_COMMITTER_DATE"]
    world.repository("source", skills("a", body="Too young."))
    lock = json.dumps({"version": 1, "skills": {"a": {"source": source}}})
    write(world.project, {"capstore.toml": 'minimum-release-age = "7d"\n', "skills-lock.json": lock})
    world.run("import", "--host", "claude")
    assert world.seen() == {"a": skill("a")}


@pytest.mark.parametrize(("kind", "early", "final"), [("npm", "1.0.0-rc.1", "1.0.0"), ("pypi", "1.0rc1", "1.0")])
def test_a_release_is_newer_than_its_candidate(world, kind, early, final):
    folder = write(world.top / "registry", {})
    write(world.project, {"capstore.toml": 'minimum-release-age = "7d"\n'})
    with serving(folder) as url:
        world.env |= {"npm_config_registry": url, "UV_DEFAULT_INDEX": url}
        for version, command in ((early, ["add", f"{kind}:demo"]), (final, ["update"])):
            if kind == "npm":
                publish_npm(folder, url, {"name": "demo", "version": version}, {})
            else:
                publish_wheel(folder, "demo", version)
            world.run(*command, env={"npm_config_cache": str(world.top / version), "UV_NO_CACHE": "1"})
            assert world.listed()["demo"]["version"] == version


def test_a_lock_that_names_a_missing_catalog(world):
    world.run("catalog", "add", "team", write(world.project / "catalog", entry("a")))
    world.run("add", "a")
    write(world.project, {"capstore.lock": world.read("capstore.lock").replace('catalog = "team"', 'catalog = "gone"')})
    assert world.run("sync", "--frozen", "--json", code=1, error="stale-lock").json["error"]["code"] == "stale-lock"
    world.run("sync")
    assert "gone" not in world.read("capstore.lock")


ODD = os.fsdecode(b"a\xff")


@pytest.mark.parametrize(
    "words",
    [
        ["add", "--no-health", "--mcp", "s", "--", "cat", ODD],
        ["add", "--no-health", "--mcp", f"https://a.example/{ODD}"],
        ["add", f"acme/skills#{ODD}"],
        ["add", "a", "--profile", ODD],
        ["cache", "add", ODD],
        ["cache", "push", f"http://127.0.0.1:9/{ODD}"],
        ["switch", ODD],
        ["info", ODD],
    ],
)
def test_an_argument_that_is_not_unicode(world, words):
    team(world, entry("a"))
    before = contents(world.project)
    assert world.run(words[0], *words[1:2], "--json", *words[2:], code=None).json["error"]["hint"]
    assert contents(world.project) == before


def test_json_keys_that_are_not_unicode(world):
    server = {"command": "cat", "env": {"A": "\ud800"}, "\udc00": 1}
    odd = json.dumps({"mcpServers": {"\ud800": server}})
    write(world.project, {".mcp.json": odd, "p/.claude-plugin/plugin.json": '{"name": "p"}', "p/.mcp.json": odd})
    world.run("add", "--mcp", "s", "--no-health", "--host", "claude", "--", "cat")
    assert json.loads(world.read(".mcp.json"))["mcpServers"]["\ud800"] == server
    for command in (["import"], ["add", "./p"]):
        assert world.run(*command, "--no-health", "--json", code=2, error="not-unicode").json["error"]["hint"]
    world.run("discover")


@pytest.mark.parametrize(
    "place",
    [
        "project/.mcp.json",
        "project/capstore.toml",
        "project/capstore.lock",
        "project/.capstore/receipts.json",
        "home/.config/capstore/config.toml",
        "home/.config/capstore/policy.toml",
    ],
)
def test_a_pipe_in_place_of_a_file_does_not_hang(world, place):
    world.run("add", FIXTURES / "probe", "--host", "claude")
    write(world.top, {place: None})
    os.mkfifo(world.top / place)
    with ExitStack() as stack:
        for command in (["add", FIXTURES / "greeter"], ["mcp-run", "absent"]):
            process = stack.enter_context(world.start(*command))
            stack.callback(process.kill)
            assert process.wait(60) in (2, 6, 8)
            assert "Traceback" not in process.stderr.read()


def test_update_follows_a_lone_skill_into_the_plugin_that_it_became(world):
    world.run("add", world.repository("a", {"SKILL.md": skill("a")}), "--host", "claude")
    plugin = {"SKILL.md": None, ".claude-plugin/plugin.json": '{"name": "a"}'}
    world.repository("a", plugin | skills("a", body="Moved."))
    assert "skills/a" in world.run("update").err
    assert world.seen() == {"a": skill("a", "Moved.")}


def test_a_skill_that_became_a_plugin_of_other_skills_keeps_its_pin(world):
    world.run("add", world.repository("a", {"SKILL.md": skill("a")}), "--host", "claude")
    world.repository("a", {"SKILL.md": None, ".claude-plugin/plugin.json": '{"name": "a"}'} | skills("b", "c"))
    assert "is a plugin now" in world.run("update", code=2, error="nothing-there").err
    assert world.seen() == {"a": skill("a")}


@pytest.mark.parametrize("command", ["lock", "sync", "update"])
def test_no_command_locks_a_manifest_with_a_misspelt_host(world, command):
    write(world.project, {"capstore.toml": 'hosts = ["cluade"]\n'})
    assert "did you mean `claude`" in world.run(command, code=2, error="bad-input").err
    assert not (world.project / "capstore.lock").exists()


def test_validate_checks_every_path_that_it_is_given_once(world):
    write(world.project, {"good/SKILL.md": skill("good"), "bad/SKILL.md": "---\nname: bad\n---\n"})
    alone = world.run("validate", "bad", "--json", code=1).json
    together = world.run("validate", "good", "bad", "./bad/SKILL.md", "--json", code=1).json
    assert len(together["files"]) == 2
    assert together["errors"] == alone["errors"]


def test_a_key_that_a_merge_has_doubled_is_named(world):
    write(world.project, {"capstore.toml": '[capabilities]\na = "1"\nb = "1"\na = "1"\n'})
    assert "`a` is there twice" in world.run("lock", code=2, error="bad-input").err


def test_a_backup_that_a_rollback_cannot_put_back_is_named(world):
    source = world.repository("source", skills("a", "b"))
    world.run("add", source, "--only", "a", "--host", "claude")
    (world.project / ".claude/skills/a").unlink()
    write(world.project, {".claude/skills/a/SKILL.md": "Mine."})
    world.run("add", source, "--only", "b", "--backup")
    assert "your .claude/skills/a stays as .capstore/backups/" in world.run("rollback").err
    assert "stays as" not in world.run("rollback").err
    assert world.read(".claude/skills/a/SKILL.md") == "Mine."


def test_status_says_that_a_file_outside_a_skill_may_be_what_has_changed(world):
    write(world.project, {"own/SKILL.md": skill("own", "Follow ../src/style.md."), "src/style.md": "Be brief."})
    world.run("add", "./own", "--host", "claude")
    write(world.project, {"src/style.md": "Be kind."})
    assert "such as ../src/style.md, has changed" in world.run("status", code=1).out
