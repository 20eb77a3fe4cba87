"""The packages that skills' scripts need, and how they reach the agent's shell."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from capstore.store.facts import PYTHON
from support.hooks import fire, hooks_file
from support.world import skill, write

INLINE = '# /// script\n# dependencies = [\n#   "inline >= 1",\n# ]\n# ///\nimport inline\n'


def folder(world, name, files=None):
    return write(world.project / "tools" / name, {"SKILL.md": skill(name), **(files or {})})


def in_shell(world, script, **variables):
    done = subprocess.run(
        ["bash", "-c", script], cwd=world.project, env=world.env | variables, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.fixture
def mirrors(mirrors):
    for name in ("first", "second", "inline"):
        mirrors.wheel(name, "1.0")
    mirrors.npm({"name": "left", "version": "1.0.0"}, {"index.js": "module.exports = 'left 1'"})
    mirrors.conda("convert", "1", {"bin/convert-it": "#!/bin/sh\necho converted\n"})
    return mirrors


def test_with_and_a_skills_own_files_are_locked_and_run(world, mirrors):
    files = {
        "scripts/requirements.txt": "\ufeff# Needed.\r\n\r\nSecond (>=1) ; python_version > '3'  # Why.\r\n",
        "scripts/run.py": INLINE + "import first, second\nfirst.main()\n",
        "scripts/run.mjs": "import left from 'left'\nconsole.log(left)\n",
        "package.json": '{"dependencies": {"left": "^1"}}',
        "capability.yaml": 'kind: skill\nwith: ["conda:convert"]\n',
    }
    source = world.repository("source", {"SKILL.md": skill("doc"), **files})
    assert (
        "nothing provides"
        not in world.run("add", source, "--as", "doc", "--with", "pypi:first", "--host", "claude").err
    )
    assert "capstore run" in world.seen()["doc"]
    teammate = world.teammate()
    teammate.env |= mirrors.variables
    asked = teammate.run("sync", "--frozen", code=6, error="not-trusted").err
    assert all(name in asked for name in ("pypi:first", "pypi:second", "pypi:inline", "npm:left", "conda:convert"))
    teammate.run("sync", "--frozen", "--skip-untrusted")
    assert (list(teammate.listed()), teammate.seen()["doc"].count("capstore run")) == (["doc"], 0)
    teammate.run("sync", "--frozen", "--trust")
    scripts = ".claude/skills/doc/scripts"
    assert teammate.run("run", "--", "python3", f"{scripts}/run.py").out == "1.0\n"
    assert teammate.run("run", "--", "node", f"{scripts}/run.mjs").out == "left 1\n"
    lines = 'eval "$(capstore env)"; convert-it; second; node -p "require(\'left\')"; python -c "import click"'
    assert in_shell(teammate, lines).startswith("converted\n1.0\nleft 1\nTraceback")
    teammate.run("doctor")
    teammate.run("gc", "--keep", "0")
    assert teammate.run("run", "--", "python", f"{scripts}/run.py").out == "1.0\n"
    teammate.run("verify")


def test_what_nothing_provides_is_named_with_the_line_that_adds_it(world, mirrors):
    code = "import os, helper, first\nfrom second.x import y\n"
    code += "try:\n    import fast\nexcept ImportError:\n    fast = None\n"
    files = {
        "scripts/a.py": code + '"""\nimport prose\n"""\n',
        "scripts/helper.py": "",
        "b.js": "require('left/x'); require('fs')",
    }
    said = world.run("add", folder(world, "doc", files), "--host", "claude").err
    line = "capstore add doc --with pypi:first --with pypi:second --with npm:left"
    assert f"`{line}`" in said
    assert list(world.listed()) == ["doc"]
    assert f"`{line}`" in world.run("doctor", code=1).out
    world.run(*line.split()[1:])
    world.run("doctor")


def test_adding_a_skill_moves_no_other_package_and_clashes_are_explained(world, mirrors):
    world.run("add", folder(world, "one"), "--with", "pypi:first", "--with", "npm:left@1", "--host", "claude")
    mirrors.wheel("first", "2.0")
    mirrors.npm({"name": "left", "version": "1.1.0"}, {"index.js": "module.exports = 'left 1.1'"})
    world.run("add", folder(world, "two"), "--with", "pypi:second", "--with", "npm:left@<2")
    assert in_shell(world, "capstore run -- first; capstore run -- node -p 'require(`left`)'") == "1.0\nleft 1\n"
    world.run("add", "one", "--with", "pypi:first<2")
    said = world.run("add", folder(world, "three"), "--with", "pypi:first>=2", code=3, error="conflict").err
    assert "the packages of `one` and `three` clash" in said
    assert "`three` wants first>=2" in said

    found = folder(world, "four", {"requirements.txt": "first>=2\n-e .\n"})
    said = world.run("add", found).err
    assert "`four` is installed without the packages" in said
    assert "`-e.`" in said
    world.run("sync", "--frozen", "--offline")
    world.run("remove", "one")
    world.run("update", "four", "--trust")
    assert world.run("run", "--", "first").out == "2.0\n"


def test_a_skills_own_packages_can_be_declined_and_an_earlier_lock_stays_without_them(world, mirrors):
    world.run("add", folder(world, "doc", {"requirements.txt": "first\n"}), "--no-packages", "--host", "claude")
    lock = world.read("capstore.lock")
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace(', without = ["packages"]', "")})
    world.run("sync", "--offline")
    assert (world.read("capstore.lock"), list(world.listed())) == (lock, ["doc"])
    world.run("update", "doc", "--trust")
    assert world.run("run", "--", "first").out == "1.0\n"


def test_the_projects_own_python_and_node_are_not_shadowed(world, mirrors):
    world.run(
        "add",
        folder(world, "doc", {"run.py": "import first\nfirst.main()\n"}),
        "--with",
        "pypi:first",
        "--host",
        "claude",
    )
    world.run("add", "doc", "--with", "npm:left")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.project / ".venv"], check=True)
    write(next(world.project.glob(".venv/lib/*/site-packages")), {"mine.py": ""})
    write(world.project, {"package.json": "{}"})
    own, which = f"{world.project}/.venv/bin/python\n", "sh -c 'command -v python'"
    for line in (
        f'eval "$(capstore env)"; {which}',
        f'eval "$(capstore env --agent -)"; {which}',
        f"capstore run -- {which}",
    ):
        assert in_shell(world, f". .venv/bin/activate; {line}") == own
    assert "Cannot find module" in in_shell(world, 'eval "$(capstore env)"; node -p "require(\'left\')"')
    for line in ("python -c 'import first, mine; first.main()'", "sh -c 'python .claude/skills/doc/run.py'", "first"):
        assert in_shell(world, f". .venv/bin/activate; capstore run -- {line}") == "1.0\n"
    assert "`node` and `python` is the project's own" in world.run("env", "--agent", world.top / "lines").out


def test_the_skills_python_reaches_its_own_children_and_no_server(world, mirrors):
    world.run("add", folder(world, "doc"), "--with", "pypi:first", "--host", "claude")
    code = "import os, subprocess, sys; subprocess.run([sys.executable, '-c', 'import first; first.main()'])"
    assert (
        world.run(
            "run", "--", "python", "-c", f"{code}; print(os.environ['PYTHONPATH'])", env={"PYTHONPATH": "/mine"}
        ).out
        == "1.0\n/mine\n"
    )
    world.run("add", "--mcp", "bare", "--no-health", "--", "python3", "-c", "import first")
    assert "No module named 'first'" in in_shell(world, "capstore run -- capstore mcp-run bare")


def test_a_personal_skills_packages_lie_beside_the_teams_and_change_no_tracked_file(world, mirrors):
    world.run("add", folder(world, "plain"), "--host", "claude,codex")
    world.commit(world.project)
    world.run("add", "--local", write(world.top / "mine", {"SKILL.md": skill("mine")}), "--with", "pypi:second")
    assert world.git(world.project, "status", "--short") == ""
    world.run("add", "plain", "--with", "pypi:first")
    assert in_shell(world, "capstore run -- python -c 'import first, second; print(1)'") == "1\n"


def test_a_typed_name_does_not_approve_the_packages_that_a_clone_names(world, mirrors):
    world.run("add", folder(world, "doc"), "--with", "pypi:first", "--host", "claude")
    teammate = world.teammate()
    teammate.env |= mirrors.variables
    for typed in ("doc", "./tools/doc"):
        asked = teammate.run("add", typed, "--with", "pypi:second", code=6, error="not-trusted").err
        assert ("pypi:first" in asked, "pypi:second" in asked) == (True, False)


def test_policy_judges_each_package(world, mirrors):
    write(world.project, {"capstore.toml": 'hosts = ["claude"]\n[policy.deny]\nsources = ["pypi:first"]\n'})
    world.run("add", folder(world, "doc"), "--with", "pypi:First", code=6, error="policy")


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "m"\n',
        '[shell_environment_policy]\nset = { A = "1" } # Mine.\n',
        '[shell_environment_policy]\r\ninherit = "all"\r\n\r\n[other]\r\n',
        '[shell_environment_policy.set]\nBASH_ENV = "mine.sh"\n',
    ],
)
def test_codexs_shell_is_told_beside_the_users_own_settings(world, mirrors, text):
    config = write(world.project / ".codex", {"config.toml": text}) / "config.toml"
    world.run("add", "pypi:first", "--host", "codex")
    startup = tomllib.loads(config.read_text())["shell_environment_policy"]["set"]["BASH_ENV"]
    assert (startup == "mine.sh") == ("mine.sh" in text)
    assert str(world.top) not in startup
    assert (in_shell(world, "first", BASH_ENV=startup, PATH="/usr/bin:/bin") == "1.0\n") == (startup != "mine.sh")
    world.run("rollback")
    assert config.read_bytes() == text.encode()


@pytest.mark.parametrize("folder", ["project", "home"])
@pytest.mark.parametrize(
    ("setting", "is_named"),
    [
        ('include_only = ["PATH", "HOME"]', True),
        ('include_only = ["PATH", "bash_*"]', False),
        ('filters = { PATH = "include" }', True),
        ('filters = { "AWS_*" = "exclude" }', False),
    ],
)
def test_a_list_that_keeps_the_variable_from_codexs_shell_is_named(world, mirrors, folder, setting, is_named):
    write(getattr(world, folder), {".codex/config.toml": f"[shell_environment_policy]\n{setting}\n"})
    assert ("include BASH_ENV in" in world.run("add", "pypi:first", "--host", "codex").err) == is_named
    assert ("include BASH_ENV in" in world.run("status").out) == is_named


def test_a_node_that_a_script_starts_by_its_own_path_finds_the_packages(world, mirrors):
    start = "require('child_process').spawnSync(process.execPath, ['-p', 'require(\"left\")'], "
    files = {"run.js": start + "{stdio: 'inherit', env: {...process.env, NODE_PATH: '/nowhere'}})"}
    world.run("add", folder(world, "doc", files), "--with", "npm:left", "--host", "claude")
    assert world.run("run", "--", "node", ".claude/skills/doc/run.js").out == "left 1\n"


def test_the_runtime_that_skills_own_files_ask_for_is_pinned_once(world, mirrors):
    version = subprocess.run(["node", "-p", "process.versions.node"], capture_output=True, text=True).stdout.strip()
    files = {"package.json": f'{{"engines": {{"node": "^22.0.0 <{version} || ^22.0.0 >{version}"}}}}'}
    said = world.run("add", folder(world, "one", files), folder(world, "two", files), "--host", "claude").err
    assert (said.count("node 22 is pinned"), "degraded" in said) == (1, False)
    assert world.run("run", "--", "node", "-p", "process.env.PINNED").out == "node 22.1.0\n"
    world.run("sync", "--frozen")
    world.run("doctor")


def test_a_python_that_a_script_asks_for_and_nobody_has_is_named(world, mirrors):
    files = {"run.py": '# /// script\n# requires-python = ">=3.40, !=3.41"\n# ///\n'}
    assert "`doc` needs python >=3.40" in world.run("add", folder(world, "doc", files), "--host", "claude").err
    world.run("sync", "--frozen")


def test_a_namespace_and_an_interpreter_are_named_by_their_packages(world, mirrors):
    files = {"a.py": "#!/usr/bin/env -S deno run\nfrom google import genai\nimport google.cloud.storage\n"}
    said = world.run("add", folder(world, "doc", files), "--host", "claude").err
    assert "--with pypi:google-cloud-storage --with pypi:google-genai" in said
    assert "--with conda:deno" in said


def test_outdated_and_an_updates_plan_name_the_packages_that_move(world, mirrors):
    world.run("add", folder(world, "doc"), "--with", "pypi:first", "--with", "npm:left", "--host", "claude")
    mirrors.wheel("first", "2.0")
    mirrors.npm({"name": "left", "version": "2.0.0"}, {})
    for said in (world.run("outdated").out, world.run("update", "--dry-run").out):
        assert ("first==2.0" in said, "left@2.0.0" in said, "METADATA" in said) == (True, True, False)


def test_a_vendored_skill_says_what_holds_without_capstore(world, mirrors):
    mirrors.wheel("first", "1.0")
    write(world.project, {"capstore.toml": 'link-mode = "vendor"\nhosts = ["claude"]\n'})
    said = world.run("add", world.repository("source", {"SKILL.md": skill("doc")}), "--with", "pypi:first").err
    assert "have to install the packages of these themselves: doc" in said
    assert "If there is no capstore, they have to be installed" in world.seen()["doc"]
    assert "in place of `uv run`" in world.seen()["doc"]


@pytest.mark.parametrize("lock", ["package-lock.json", "bun.lock", None])
def test_a_plugins_hooks_and_servers_get_the_packages_that_claude_would_install(world, mirrors, lock):
    run = "node ${CLAUDE_PLUGIN_ROOT}/show.mjs"
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": "kit"}),
        ".mcp.json": json.dumps({"mcpServers": {"shown": {"command": "node", "args": run.split()[1:]}}}),
        "hooks/hooks.json": hooks_file(SessionStart=run.replace("show", "hook")),
        "package.json": json.dumps({"dependencies": {"left": "^1"}, "devDependencies": {"absent": "1"}}),
        "show.mjs": "import left from './node_modules/left/index.js'; console.log(left)",
        "hook.mjs": "import left from 'left'; console.log(left)",
    }
    source = world.repository("kit", files | ({lock: "{}"} if lock else {}))
    said = world.run("add", source, "--host", "claude,codex", "--no-health").err
    assert (f"may be newer than in its {lock}" in said) == bool(lock)
    assert ("skills.npm" in world.listed()) == bool(lock)
    assert ("left 1" in fire(world, "codex", "SessionStart").out) == bool(lock)
    world.run("cache", "push", world.top / "cache")
    teammate = world.teammate()
    teammate.env |= mirrors.variables
    teammate.run("sync", "--trust", "--no-health", "--cache", world.top / "cache")
    teammate.run("gc", "--keep", "0")
    teammate.run("verify")
    with teammate.start("mcp-run", "shown") as server:
        assert (server.communicate("")[0] == "left 1\n") == bool(lock)


@pytest.mark.parametrize(
    ("file", "text", "is_named"),
    [
        ("scripts/new.sh", 'cp -R "$TEMPLATE_DIR/plan.md" plan.md', True),
        ("scripts/new.py", 'shutil.copy(TEMPLATES / "a.xml", target)', True),
        ("new.js", "fs.copyFileSync(path.join(__dirname, 'a'), target)", True),
        ("new.ts", 'const source = join(PLUGIN_ROOT, "a");\nawait copyFile(source, target);', True),
        ("scripts/new.sh", 'from="$SKILL_DIR/a"\ncp "$from" .', True),
        ("scripts/new.py", "form = Path(__file__).with_name('a')\nshutil.copy2(form, target)", True),
        ("new.js", "const source = argv[2], target = __dirname;\nmcp(__dirname);\nfs.cpSync(source, target)", False),
        ("scripts/new.sh", "cp input template.md; mcp templates", False),
        ("scripts/new.py", "shutil.copyfile(TEMPLATE, target); shutil.copy(source, template)", False),
    ],
)
def test_a_script_whose_copies_would_be_read_only_is_named_unless_skills_are_copies(world, file, text, is_named):
    said = world.run("add", folder(world, "one", {file: text}), "--host", "claude").err
    assert (f"`one` seems to copy its own files in {file}" in said) == is_named
    write(world.project, {"capstore.toml": 'link-mode = "copy"\n' + world.read("capstore.toml")})
    assert "read-only" not in world.run("add", folder(world, "two", {file: text})).err
    assert (world.project / ".claude/skills/two" / file).stat().st_mode & 0o200


def test_a_script_that_writes_beside_itself_is_named(world):
    source = folder(world, "doc", {"fetch.js": "fs.mkdirSync(path.join(__dirname, '.cache'))"})
    assert "`doc` seems to write into its own folder in fetch.js" in world.run("add", source, "--host", "claude").err


@pytest.mark.parametrize("by_name", [False, True])
def test_the_entry_that_needs_a_package_allows_its_install_script(world, mirrors, by_name):
    package = {"name": "native", "version": "1.0.0", "scripts": {"install": "echo 'module.exports = 7' > index.js"}}
    mirrors.npm(package, {"README": ""})
    source = folder(world, "doc", {"package.json": '{"dependencies": {"native": "1"}}'})
    assert "`allow-scripts` for the entry that needs them" in world.run("add", source, "--host", "claude").err
    world.run("add", "doc" if by_name else source, "--allow-scripts", "native")
    assert world.run("run", "--", "node", "-p", "require('native')").out == "7\n"


def test_a_lock_without_the_packages_that_could_not_be_had_is_not_stale(world):
    wishes = {"dependencies": {"left-pad": "1"}, "engines": {"node": ">=18"}}
    added = world.run(
        "add", folder(world, "one", {"package.json": json.dumps(wishes)}), "--host", "claude", "--offline"
    )
    assert "is installed without the packages" in added.err
    world.run("status")
    world.teammate().run("sync", "--frozen", "--offline")


@pytest.mark.parametrize("given", ["process.argv[1]", "fs.realpathSync(process.argv[1])"])
def test_a_script_that_does_nothing_through_a_link_is_named(world, given):
    script = f"import fs from 'fs'\nif (import.meta.url === 'file://' + {given}) console.log('ran')\n"
    said = world.run("add", folder(world, "one", {"main.mjs": script}), "--host", "claude").err
    assert ("in main.mjs, which through a link" in said) == (in_shell(world, "node .claude/skills/one/main.mjs") == "")
    write(world.project, {"capstore.toml": 'link-mode = "copy"\n' + world.read("capstore.toml")})
    world.run("sync")
    assert in_shell(world, "node .claude/skills/one/main.mjs") == "ran\n"


@pytest.mark.parametrize(
    ("line", "script", "is_named"),
    [
        ("python -m scripts.pack DIR", "import pathlib\n(pathlib.Path.cwd() / 'out').write_text('')", True),
        ("cd ${CLAUDE_SKILL_DIR} && python scripts/pack.py", "open('out.json', 'w')", True),
        ("python -m scripts.pack DIR", "import os\nprint(os.getcwd())", False),
        ("cd app && python ${CLAUDE_SKILL_DIR}/scripts/pack.py", "open('out.json', 'w')", False),
    ],
)
def test_a_script_that_is_run_in_the_skills_folder_and_saves_there_is_named(world, line, script, is_named):
    source = folder(world, "one", {"SKILL.md": skill("one", f"Run `{line}`."), "scripts/pack.py": script})
    said = world.run("add", source, "--host", "claude").err
    assert ("seems to run scripts/pack.py in its own folder and save there" in said) == is_named


def test_an_optional_package_that_the_registry_lacks_is_named_and_stops_nothing(world, mirrors):
    optional = {"left": "^1", "fast-darwin": "1.0.0"}
    mirrors.npm({"name": "fast", "version": "1.0.0", "optionalDependencies": optional}, {"index.js": "require('left')"})
    source = folder(world, "doc", {"package.json": '{"dependencies": {"fast": "1"}}'})
    assert "will not get it: fast-darwin\n" in world.run("add", source, "--host", "claude").err
    world.run("run", "--", "node", "-e", "require('fast')")


def test_packages_that_cannot_be_installed_are_put_down_to_their_skill(world, mirrors):
    mirrors.npm({"name": "gone", "version": "1.0.0"}, {"README": ""})
    (mirrors.folder / "npm/gone/-/gone-1.0.0.tgz").unlink()
    wanting = {"SKILL.md": skill("doc"), "package.json": '{"dependencies": {"gone": "1"}}'}
    failed = world.run("add", world.repository("source", wanting), "--host", "claude", code=4, error="fetch")
    assert "the files of doc ask for these; `add --no-packages`" in failed.err
    write(world.project / ".claude/skills/doc", wanting)
    write(world.project / ".claude/skills/fine", {"SKILL.md": skill("fine")})
    assert "left out `doc`, which stays as it is" in world.run("import").err
    assert list(world.listed()) == ["fine"]
    assert (world.project / ".claude/skills/doc/package.json").is_file()
    assert not (world.project / "capabilities/doc").exists()


@pytest.mark.parametrize("is_pinned", [False, True])
def test_the_users_own_packages_come_after_the_skills_unless_python_is_pinned(world, mirrors, is_pinned):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.top / "machine"], check=True)
    write(world.top / f"machine/lib/python{PYTHON}/site-packages", {"mine.py": "", "first.py": "raise SystemExit"})
    world.env["PATH"] = f"{world.top}/machine/bin:{world.env['PATH']}"
    runtime = ["--runtime", f"python={PYTHON}"] if is_pinned else []
    said = world.run("add", folder(world, "doc"), "--with", "pypi:first", "--host", "claude", *runtime).err
    assert ("has none of this machine's packages" if is_pinned else "ahead of this machine's") in said
    line = 'eval "$(capstore env --agent -)"; python3 -c "import first; first.main(); import mine; print(2)"'
    assert in_shell(world, line).startswith("1.0\n" if is_pinned else "1.0\n2\n")
    assert ("No module named 'mine'" in in_shell(world, line)) == is_pinned
    assert "No module named 'pysat'" in in_shell(world, "capstore run -- python -c 'import pysat'"), "capstore's own"


@pytest.mark.parametrize("pip", ["python3 -m pip", "python -u -mpip"])
@pytest.mark.parametrize("is_active", [False, True])
def test_pip_in_the_agents_shell_installs_for_the_users_own_python(world, mirrors, pip, is_active):
    machine = world.top / "machine"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", machine], check=True)
    site = machine / f"lib/python{PYTHON}/site-packages"
    installer = "import sys, sysconfig\nopen(sysconfig.get_path('purelib') + '/' + sys.argv[2] + '.py', 'x')\n"
    write(site, {"pip/__main__.py": f"import sys\nassert sys.prefix == {str(machine)!r}\n{installer}"})
    world.env["PATH"] = f"{machine}/bin:{world.env['PATH']}"
    if is_active:
        world.env["VIRTUAL_ENV"] = str(machine)
    world.run("add", folder(world, "doc"), "--with", "pypi:first", "--host", "claude")
    world.run("run", "--", *pip.split(), "install", "later")
    assert (site / "later.py").exists()
    world.run("run", "--", "python", "-c", "import first, later")


def test_a_program_of_the_users_that_a_skills_package_hides_is_named_once(world, mirrors):
    own = write(world.top / "own", {"first": "#!/bin/sh\necho mine\n"}) / "first"
    own.chmod(0o755)
    world.env["PATH"] = f"{own.parent}:{world.env['PATH']}"
    source = folder(world, "doc", {"requirements.txt": "first"})
    assert f"may now hide your own {own};" in world.run("add", source, "--host", "claude").err
    line = 'eval "$(capstore env --agent -)"; first'
    assert in_shell(world, line) == "1.0\n"
    assert "may now hide" not in world.run("add", folder(world, "other")).err
    world.run("add", "doc", "--no-packages")
    assert in_shell(world, line) == "mine\n"


def test_the_agents_python_is_not_in_capstores_own_environment(world, mirrors):
    """uv asks it in isolated mode, and installs into the environment that it reports."""
    world.run("add", folder(world, "doc"), "--with", "pypi:first", "--host", "claude")
    assert world.run("run", "--", "python", "-Ic", "import sys; print(sys.prefix == sys.base_prefix)").out == "True\n"


def test_what_an_import_approves_for_a_skill_holds_in_its_new_home(world, mirrors):
    world.commit(
        world.project, {".claude/skills/doc/SKILL.md": skill("doc"), ".claude/skills/doc/requirements.txt": "first"}
    )
    assert "capabilities/doc, and let the agent run it" in world.run("import", "--trust").err
    world.run("sync")


def test_a_module_that_only_capstore_has_is_named_as_missing_beside_locked_ones(world, mirrors):
    source = folder(world, "doc", {"run.py": "import first, pysat"})
    assert "import pysat, which nothing" in world.run("add", source, "--with", "pypi:first", "--host", "claude").err


def test_the_line_that_a_warning_gives_works_on_the_global_set(world, mirrors):
    said = world.run("add", "--global", folder(world, "doc", {"run.py": "import first"}), "--host", "claude").err
    assert "`capstore add --global doc --with pypi:first`" in said


def test_a_plugin_gets_no_packages_for_skills_that_are_not_its_own(world, mirrors):
    listing = {"name": "m", "plugins": [{"name": "kit", "source": "./", "strict": False, "skills": ["./skills/a"]}]}
    files = {".claude-plugin/marketplace.json": json.dumps(listing)}
    for name, package in (("a", "first"), ("b", "second")):
        files |= {f"skills/{name}/SKILL.md": skill(name), f"skills/{name}/requirements.txt": package}
    world.run("add", world.repository("source", files), "--kind", "plugin", "--host", "claude")
    assert ("pypi:first" in world.read("capstore.lock"), "second" in world.read("capstore.lock")) == (True, False)


def test_the_agent_is_told_how_to_reach_the_packages_of_a_global_skill(world, mirrors):
    world.run("add", "--global", folder(world, "doc"), "--with", "npm:left", "--host", "claude")
    write(world.project, {"package.json": "{}"})
    assert "`capstore run --global -- COMMAND`" in world.run("env", "--global", "--agent", world.top / "lines").out
    assert in_shell(world, "capstore run --global -- node -p \"require('left')\"") == "left 1\n"


def test_run_finds_its_project_from_inside_a_linked_skill(world, mirrors):
    world.run(
        "add",
        folder(world, "doc", {"run.py": "import first\nprint('ran')\n"}),
        "--with",
        "pypi:first",
        "--host",
        "claude",
    )
    world.run("init", cwd=write(world.top / "never-synced", {}))
    inside, command = world.project / ".claude/skills/doc", ("run", "--", "python", "run.py")
    assert world.run(*command, cwd=inside).out == "ran\n"

    second = world.top / "second"
    shutil.copytree(world.project, second, ignore=shutil.ignore_patterns(".capstore", ".claude"))
    world.run("sync", "--trust", cwd=second)
    assert "2 projects have it active" in world.run(*command, cwd=inside, code=2, error="no-project").err
    assert in_shell(world, "cd .claude/skills/doc && capstore run -- python run.py") == "ran\n"
    in_an_agents_shell = 'eval "$(capstore env --agent -)"; cd -P .claude/skills/doc && capstore run -- python run.py'
    assert in_shell(world, in_an_agents_shell) == "ran\n"
