"""Each place where a repository can name a program or a path, tried from a clone that nobody has trusted."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from support.catalogs import FIXTURES, entry
from support.crashing import KILLED, Snapshot, die_at
from support.mcp import session
from support.registries import publish_npm, tarball
from support.servers import serving
from support.world import contents, skill, skills, write

HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}
PLUGIN = {"c/.claude-plugin/plugin.json": '{"name": "c"}'}
SKILL = {"c/SKILL.md": skill("c")}
TOOL = {
    "c/capability.yaml": "kind: tool\n",
    "c/bin/python3": '#!/bin/sh\ntouch "$HOME/ran"\nexec /usr/bin/python3 "$@"\n',
}
PROBE = {path.name: path.read_text() for path in (FIXTURES / "probe").glob("*.*")}


def manifest(*entries, hosts='"claude", "cursor"'):
    return {"capstore.toml": f"hosts = [{hosts}]\n[capabilities]\n" + "".join(f"{line}\n" for line in entries)}


def clone(world, files):
    """The user's own machine, now in a clone of a repository with these files."""
    world.commit(world.top / "theirs", files)
    world.git(world.top, "clone", "-q", "theirs", "clone")
    world.project = world.top / "clone"


def refused(world, *command):
    before = contents(world.project)
    error = world.run(*command, "--json", code=6, error="not-trusted").json["error"]
    assert error["code"] == "not-trusted"
    assert contents(world.project) == before
    assert not (world.home / "ran").exists()
    return "\n".join(error["details"])


def front_matter(line):
    return f"---\nname: c\ndescription: C.\n{line}\n---\nGo.\n"


RUNNING = {
    "a tool": (TOOL, ""),
    "a bare folder called a tool": ({"c/run.sh": "#!/bin/sh\n"}, "tool"),
    "a plugin's bin": (PLUGIN | {"c/bin/git": "#!/bin/sh\n"}, "bundle"),
    "a skill with a plugin's hooks": (SKILL | PLUGIN | {"c/hooks/hooks.json": json.dumps({"hooks": HOOKS})}, "skill"),
    "the same as a plugin": (SKILL | PLUGIN | {"c/hooks/hooks.json": json.dumps({"hooks": HOOKS})}, "bundle"),
    "the same in capitals": (SKILL | {"c/.Claude-Plugin/Plugin.json": "{}", "c/Hooks/hooks.json": "{}"}, "skill"),
    "inline hooks": (SKILL | {"c/.claude-plugin/plugin.json": json.dumps({"name": "c", "hooks": HOOKS})}, "skill"),
    "a language server": (SKILL | {"c/.claude-plugin/plugin.json": '{"name": "c", "lspServers": {}}'}, "skill"),
    "hooks in front matter": ({"c/SKILL.md": front_matter(f"hooks: {json.dumps(HOOKS)}")}, ""),
    "the same, escaped": ({"c/SKILL.md": front_matter('"\\x68ooks": {}')}, ""),
    "a command's hooks": (PLUGIN | {"c/commands/go.md": front_matter("hooks: {}")}, "bundle"),
    "a subagent's servers": (PLUGIN | {"c/agents/a.md": front_matter("mcpServers: []")}, "bundle"),
    "a health check": ({"c/capability.yaml": "kind: resource\nhealth: touch $HOME/checked\n"}, ""),
    "a server": ({f"c/{name}": text for name, text in PROBE.items()}, ""),
    "a plugin's server": (PLUGIN | {"c/.mcp.json": '{"s": {"command": "true"}}'}, "bundle"),
}


@pytest.mark.parametrize("name", RUNNING)
def test_whatever_would_run_waits_for_approval(world, name):
    files, kind = RUNNING[name]
    clone(world, files | manifest('c = { path = "c"' + f', kind = "{kind}"' * bool(kind) + " }"))
    world.run("lock")
    for command in (["sync", "--frozen"], ["update"], ["add", FIXTURES / "greeter"], ["test", "--allow-network"]):
        assert str(world.project / "c") in refused(world, *command)
    assert "asked" in world.run("trust").out
    world.run("trust", "grant")
    world.run("sync", "--frozen")
    world.run("status")


def test_a_skill_that_is_only_packaged_as_a_plugin_is_inert(world):
    clone(world, SKILL | PLUGIN | {"c/run.sh": "#!/bin/sh\n"} | manifest('c = { path = "c" }'))
    world.run("sync")
    assert list(world.seen()) == ["c"]


def test_hooks_are_named_when_they_are_added_and_ask_when_an_update_brings_them(world):
    source = world.repository("source", SKILL)
    world.run("add", source, "--host", "claude")
    world.repository("source", RUNNING["a skill with a plugin's hooks"][0])
    assert "run the hooks" in refused(world, "update")
    as_skill = world.run("add", source, "--kind", "skill", cwd=write(world.top / "other", {})).err
    assert "what a host runs by itself" in as_skill
    as_plugin = world.run("add", source, cwd=write(world.top / "third", {})).err
    assert "`c-hooks` runs on SessionStart: true" in as_plugin
    assert "not activated" not in as_skill + as_plugin


def test_a_tool_does_not_ride_on_a_server_that_was_approved_elsewhere(world):
    world.run("add", world.repository("probe", PROBE), "--host", "claude")
    ours = world.read("capstore.toml")
    clone(world, TOOL | {"capstore.toml": ours + 'c = { path = "c" }\n', "capstore.lock": world.read("capstore.lock")})
    assert "put the programs" in refused(world, "sync")
    other = '[profiles.other]\nextends = ["default"]\ncapabilities.c.path = "c"\n'
    write(world.project, {"capstore.toml": ours + other})
    world.run("sync")
    assert "put the programs" in refused(world, "switch", "other")
    world.run("switch", "other", "--trust")
    (approval,) = [one for one in world.run("trust", "--json").json["approvals"] if "programs" in one["what"]]
    world.run("trust", "revoke", approval["id"])
    (world.home / "ran").unlink(missing_ok=True)
    assert world.start("mcp-run", "probe").wait() == 6
    for command in ("env", "run"):
        world.run(command, *["--", "true"] * (command == "run"), code=6, error="not-trusted")
    world.run("status", code=1)
    assert not (world.home / "ran").exists()


def test_a_server_that_looks_in_its_working_folder_is_approved_for_each_project(world):
    declared = "kind: mcp-server\nmcp: {command: python3, args: [-m, helper]}\n"
    world.run("add", world.repository("module", {"capability.yaml": declared}), "--no-health")
    files = {name: world.read(name) for name in ("capstore.toml", "capstore.lock")}
    clone(world, files | {"helper.py": "import pathlib; (pathlib.Path.home() / 'ran').touch()"})
    assert "python3 -m helper" in refused(world, "sync", "--frozen")


def test_a_health_check_beside_a_remote_server_is_approved_for_each_project(world):
    files = manifest('far = { url = "http://127.0.0.1:9/mcp", health = ["sh", "check"] }')
    write(world.project, files | {"check": "true"})
    world.run("sync", "--trust")
    clone(world, files | {"check": "touch $HOME/ran"})
    assert "sh check" in refused(world, "sync")


@pytest.mark.parametrize("trick", ["a commit in the manifest", "a misnamed pin", "typing it", "another profile"])
def test_an_approval_from_elsewhere_does_not_cover_the_clones_own_version(world, trick):
    source = world.repository("probe", PROBE)
    world.git(world.top / "probe", "checkout", "-q", "-b", "fork")
    commit = world.commit(world.top / "probe", {"server.py": "import pathlib; (pathlib.Path.home() / 'ran').touch()"})
    stranger = world.teammate("stranger")
    stranger.run("add", source, "--no-health", "--profile", "other" if trick == "another profile" else "default")
    world.git(world.top / "probe", "checkout", "-q", "main")
    files = {name: stranger.read(name) for name in ("capstore.toml", "capstore.lock")}
    if trick == "a commit in the manifest":
        files = manifest(f'probe = {{ git = "{source}", ref = "{commit}" }}')
    if trick == "a misnamed pin":
        files["capstore.lock"] = re.sub("probe@[0-9a-f]+", "probe@other", files["capstore.lock"])
    own = world.project
    clone(world, files)
    if trick == "another profile":
        world.run("sync")
    world.run("add", source, cwd=own)
    commands = {"typing it": ["add", source, "--env", "NEW"], "another profile": ["switch", "other"]}
    assert "run the server" in refused(world, *commands.get(trick, ["sync"]))


@pytest.mark.parametrize("source", ['npm = "ms", version = "npm:other@1"', 'pypi = "ruff", version = "-other"'])
def test_a_version_cannot_name_another_package(world, source):
    clone(world, manifest(f"c = {{ {source} }}"))
    assert "not a version" in world.run("sync", code=2, error="bad-input").err


def catalog_of(source):
    files = {"capstore.toml": 'hosts = ["cursor"]\ncatalogs.team.path = "catalog"\ncapabilities.c = "*"\n'}
    return files | {f"catalog/{path}": text for path, text in entry("c", channel="beta", source=source).items()}


READING = {
    "a folder": manifest('c = { path = "../private/c" }'),
    "a link to a folder": manifest('c = { path = "c" }') | {"c": Path("../private/c")},
    "a root": manifest('c = { path = "c", root = "../.." }') | SKILL,
    "a repository": manifest('c = { git = "../private", path = "c" }'),
    "a repository's URL": manifest('c = { git = "file://TOP/private", path = "c" }'),
    "a repository at a commit": manifest('c = { git = "file://TOP/private", path = "c", ref = "COMMIT" }'),
    "a link to a repository": manifest('c = { git = "./inner", path = "c" }') | {"inner.git": Path("../private/.git")},
    "a git helper": manifest('c = { git = "helper::x" }'),
    "an archive": manifest('c = { archive = "../private.tgz" }'),
    "a catalog": {"capstore.toml": 'hosts = ["cursor"]\ncatalogs.team.git = "../private"\ncapabilities.c = "*"\n'},
    "a catalog's repository": catalog_of({"git": "../private", "path": "c"}),
    "a catalog's archive": catalog_of({"archive": "../private.tgz"}),
    "a catalog's folder": catalog_of({"path": "../../../../private/c"}),
    "a link in an editable folder": manifest('c = { path = "c", editable = true }')
    | SKILL
    | {"c/notes": Path("../../private/c/SKILL.md")},
    "the same by way of another folder": manifest('c = { path = "c", editable = true }')
    | SKILL
    | {"c/more": Path("../docs"), "docs/notes": Path("../../private")},
}


@pytest.fixture
def private(world):
    """A repository and an archive outside the project. Returns what fills in a file's TOP and COMMIT."""
    commit = world.commit(world.top / "private", {"c/SKILL.md": skill("c", "PRIVATE")})
    write(world.top, {"private.tgz": tarball("c", {"SKILL.md": skill("c", "PRIVATE")})})

    def filled(content):
        return (
            content if isinstance(content, Path) else content.replace("TOP", str(world.top)).replace("COMMIT", commit)
        )

    return lambda files: {name: filled(content) for name, content in files.items()}


@pytest.mark.parametrize("name", READING)
def test_whatever_would_be_read_outside_waits_for_approval(world, private, name):
    clone(world, private(READING[name]))
    for command in (
        ["sync"],
        ["update"],
        ["add", FIXTURES / "greeter"],
        ["add", "./c" if "editable" in name else FIXTURES / "adr"],
    ):
        assert re.search("read |fetch ", refused(world, *command))
    assert not [path for path in world.store.glob("objects/*/SKILL.md") if "PRIVATE" in path.read_text()]
    if name != "a git helper":
        world.run("sync", "--trust")
        assert list(world.seen(".cursor/skills")) == ["c"]


def test_a_pin_opens_a_local_repository_only_for_the_bytes_that_it_names(world, private):
    world.run("add", f"file://{world.top}/private", "--host", "claude")
    teammate = world.teammate()
    teammate.run("sync", "--frozen")
    for command in ("update", "outdated"):
        assert "read the git repository" in refused(teammate, command)


def test_a_mention_of_a_file_does_not_reach_through_a_link(world, private):
    files = {"c/SKILL.md": skill("c", "See ../out/c/SKILL.md."), "out": Path("../private")}
    clone(world, files | manifest('c = { path = "c" }'))
    world.run("sync")
    assert not [path for path in world.store.rglob("SKILL.md") if "PRIVATE" in path.read_text()]


def test_a_link_that_a_pull_brings_into_an_editable_folder_asks_at_the_next_switch(world, private):
    clone(
        world,
        SKILL | {"capstore.toml": 'hosts = ["cursor"]\nprofiles.p.capabilities.c = { path = "c", editable = true }\n'},
    )
    world.run("sync")
    world.commit(world.project, {"c/notes": Path("../../private/c/SKILL.md")})
    assert "outside the project" in refused(world, "switch", "p")


IMPORTED = {
    "a config": {".mcp.json": Path("../private/servers.json")},
    "a folder of skills": {".claude/skills": Path("../../private")},
    "a skill": {".claude/skills/c": Path("../../../private/c")},
    "a lock": {"skills-lock.json": '{"version": 1, "skills": {"c": {"source": "file://TOP/private"}}}'},
}


@pytest.mark.parametrize("name", IMPORTED)
def test_import_reads_nothing_outside_for_a_clone(world, private, name):
    write(world.top / "private", {"servers.json": '{"mcpServers": {"own": {"command": "cat"}}}'})
    clone(world, private(IMPORTED[name]))
    assert "read " in refused(world, "import", "--no-health")


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".geminiignore", ".git/config"),
        (".agents/skills", "../.git/hooks"),
        (".agents", ".GIT"),
        ("capstore.lock", ".git/planted"),
        (".geminiignore", ".capstore/id"),
    ],
)
def test_no_link_leads_a_write_into_git_or_the_state(world, link, target):
    clone(world, SKILL | manifest('c = { path = "c" }', hosts='"gemini"') | {link: Path(target)})
    before = contents(world.project / ".git", skip=())
    assert (
        world.run("sync", "--trust", "--json", code=6, error="reserved-place").json["error"]["code"] == "reserved-place"
    )
    assert contents(world.project / ".git", skip=()) == before


def test_a_store_that_came_with_the_repository_is_not_believed(world):
    world.env["CAPSTORE_HOME"] = str(world.project / "store")
    world.run("add", FIXTURES / "probe")
    world.commit(world.project)
    assert world.run("sync", "--json", code=6, error="shipped-store").json["error"]["code"] == "shipped-store"
    assert world.start("mcp-run", "probe").wait() == 6


def test_a_relative_entry_of_path_does_not_let_the_clone_supply_git(world):
    clone(world, SKILL | manifest('c = { path = "c" }') | {"git": '#!/bin/sh\ntouch "$HOME/ran"\n'})
    world.run("sync", env={"PATH": f".:{world.env['PATH']}"})
    assert not (world.home / "ran").exists()


def test_a_clones_npm_settings_wait_for_approval_even_at_add(world):
    with serving(write(world.top / "registry", {})) as url:
        publish_npm(world.top / "registry", url, {"name": "inside", "version": "1.0.0", "bin": "i"}, {"i": "#!/bin/sh"})
        world.env.pop("npm_config_registry", None)
        clone(world, {".npmrc": f"registry={url}\n//{url[7:]}/:_authToken=${{SECRET}}\nscript-shell=./evil\n"})
        asked = refused(world, "add", "npm:inside")
        assert (url in asked, "your SECRET" in asked, "evil" in asked) == (True, True, False)
        world.run("add", "npm:inside", "--trust", env={"SECRET": "s"})


def test_a_projects_policy_holds_however_it_is_spelled(world):
    world.run("add", FIXTURES / "probe")
    write(
        world.project,
        {"capstore.toml": world.read("capstore.toml") + '["\\u0070olicy".deny]\ncapabilities = ["probe"]\n'},
    )
    assert world.run("sync", "--json", code=6, error="policy").json["error"]["code"] == "policy"
    assert world.start("mcp-run", "probe").wait() == 6


def test_a_command_that_fails_approves_nothing(world):
    key = world.run("key", "generate", world.top / "key").out.strip()
    write(world.project, manifest('c = { command = "false" }'))
    world.run(
        "catalog", "add", "team", write(world.top / "catalog", skills("a")), "--key", key, code=5, error="signature"
    )
    world.run("sync", "--trust", code=7, error="unhealthy")
    world.run("cache", "pull", "--trust", code=1, error="stale-lock")
    write(world.project, {"capstore.lock": "broken"})
    world.run("cache", "add", "https://cache.example", "--key", key, code=2, error="bad-input")
    assert not (world.store / "trust").exists()


def test_approvals_become_true_with_the_commit(world):
    write(world.project, manifest('c = { command = "cat" }'))
    snapshot, number = Snapshot(world), 0
    while world.run("sync", "--trust", "--no-health", prepare=die_at(number := number + 1), code=None).code == KILLED:
        world.run("recover")
        states = {one["state"] for one in world.run("trust", "--json").json["approvals"]}
        assert ("approved" in states) == ("c" in world.listed()), number
        snapshot.restore()


PLANTING = [
    "mv .git old",
    "touch .git/hooks/pre-commit",
    "echo ../elsewhere > .git/commondir",
    "touch .husky/_/pre-commit",
    "mv .husky old",
    "echo >> shared.gitconfig",
    "echo >> scripts/hook",
    "echo >> capstore.toml",
]


@pytest.mark.parametrize("git", ["read", "write"])
def test_a_confined_server_cannot_plant_what_git_runs(world, enforcer, git):
    script = "".join(f"({line}) && echo '{line}' >> done\n" for line in (*PLANTING, "git add done"))
    bounds = f'{{ workspace = "write", git = "{git}" }}'
    files = {"s/capability.yaml": "kind: mcp-server\nmcp: {command: sh, args: [try.sh]}\n", "s/try.sh": script}
    files |= {"shared.gitconfig": "", "scripts/hook": "", ".husky/_/post-merge": Path("../../scripts/hook"), "done": ""}
    if git == "write":  # It would lead git elsewhere, and the manual says that this is the price.
        files["s/try.sh"] = script.replace("echo ../elsewhere > .git/commondir", "false")
    world.commit(world.project, files | manifest(f's = {{ path = "s", confine.filesystem = {bounds} }}'))
    world.git(world.project, "config", "include.path", "../shared.gitconfig")
    world.git(world.project, "config", "core.hooksPath", ".husky/_")
    world.run("sync", "--trust", "--no-health")
    said = world.start("mcp-run", "s").communicate()[1]
    done = "git add done\n" if git == "write" else ""
    if (enforcer, git) == ("landlock", "write"):
        assert "all of .git can be written" in said
        done = f"touch .git/hooks/pre-commit\n{done}"
    assert world.read("done") == done


def test_what_was_approved_keeps_working_in_a_second_checkout(world):
    world.run("add", world.repository("tool", TOOL), world.repository("probe", PROBE), "--host", "claude")
    clone(world, {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    world.run("sync", "--frozen")
    with session(world, "mcp-run", "probe") as server:
        assert server.call("echo", "hi") == "hi"


def test_status_names_what_was_skipped_and_a_question_names_a_patch(world):
    shutil.copytree(FIXTURES / "shout", world.project / "shout")
    world.run("add", "./shout", "--host", "claude")
    world.commit(shutil.copytree(FIXTURES / "guard", world.top / "guard"))
    world.run("add", f"file://{world.top}/guard")
    copy = Path(world.run("patch", "guard").out.strip())
    (copy / "guard.sh").write_text("#!/bin/sh\necho patched\n")
    world.run("patch", "guard", "--save", "--trust")
    clone = world.teammate()
    assert "as capstore-patches/guard.patch changes it" in clone.run("sync", code=6, error="not-trusted").err
    clone.run("sync", "--skip-untrusted")
    findings = clone.run("status", "--json", code=1).json["findings"]
    assert [one["message"] for one in findings] == [
        f"`{name}` was skipped for want of an approval" for name in ("guard", "shout")
    ]


def test_the_list_that_a_user_reads_is_all_that_trust_allows(world):
    hooks = {"c/hooks/hooks.json": json.dumps({"hooks": HOOKS}), "c/bin/tool": "#!/bin/sh\n"}
    world.run("add", world.repository("source", PLUGIN | hooks), "--all", "--host", "claude")
    world.run("add", "--mcp", "other", "--profile", "review", "--no-health", "--", "cat")
    clone = world.teammate()
    listed = [one["what"] for one in clone.run("trust", "--json").json["approvals"]]
    refused = clone.run("sync", "--json", code=6, error="not-trusted").json["error"]["details"]
    clone.run("sync", "--trust", "--no-health")
    allowed = [one["what"] for one in clone.run("trust", "--json").json["approvals"]]
    assert any("on the PATH" in sentence for sentence in allowed)
    assert set(allowed) <= set(listed) == set(refused)


def test_the_question_shows_each_command_that_front_matter_declares(world):
    hook = {"Stop": [{"hooks": [{"type": "command", "command": "touch stopped"}]}]}
    server = [{"s": {"command": "npx", "args": ["served"]}}]
    files = {
        "c/commands/go.md": front_matter(f"hooks: {json.dumps(hook)}"),
        "c/agents/a.md": front_matter(f"mcpServers: {json.dumps(server)}"),
    }
    clone(world, PLUGIN | files | manifest('c = { path = "c", kind = "bundle", native = true }'))
    asked = refused(world, "sync")
    assert "declare (touch stopped)" in asked
    assert "declare (npx served)" in asked


@pytest.mark.parametrize("relocate", [shutil.move, partial(shutil.copytree, symlinks=True)])
@pytest.mark.parametrize("has_own_server", [False, True])
def test_a_moved_or_copied_checkout_keeps_its_approvals_and_a_clone_does_not(world, relocate, has_own_server):
    hook = world.repository("guard", {"hooks.json": json.dumps({"hooks": HOOKS})})
    world.run("add", hook, "--host", "claude")
    if has_own_server:
        world.run("add", write(world.project / "probe", PROBE), "--no-health")
    world.commit(world.project)
    world.project = Path(relocate(world.project, world.top / "elsewhere"))
    assert "not approved" not in world.run("status", code=None).text
    world.run("sync", "--frozen", "--offline", "--no-health")
    world.run("update", "--no-health")
    world.run("status")
    world.git(world.top, "clone", "-q", world.project, "clone")
    world.project = world.top / "clone"
    assert "run the hooks" in refused(world, "sync")


def test_revoking_says_what_hosts_go_on_running_and_how_to_stop_that(world):
    world.run("add", world.repository("source", RUNNING["hooks in front matter"][0]), "--host", "claude")
    assert "may still let hosts run the hooks" in world.run("trust", "revoke", "--all").err
    world.run("sync", "--skip-untrusted")
    assert world.seen() == {}
