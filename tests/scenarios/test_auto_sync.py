"""A checkout keeps itself current."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from capstore.profiles.run import before_start
from support.catalogs import FIXTURES
from support.hooks import fire
from support.mcp import Session
from support.team import PROBE, changed_in_git, probe_repository, shell, skills_at, tools_of
from support.world import contents, skill, skills, write

RELOAD = {"hookSpecificOutput": {"hookEventName": "SessionStart", "reloadSkills": True}}


@pytest.fixture
def source(world):
    return world.repository("source", skills("a", "b", "c"))


@pytest.fixture
def clone(world, source):
    """A teammate who has synced a project with auto-sync."""
    world.git(world.project, "init", "-q", "-b", "main")
    world.run("add", source, "--only", "a", "--host", "claude,codex")
    world.run("init", "--auto-sync")
    clone = world.teammate()
    clone.run("sync")
    return clone


def publish(world, *arguments):
    world.run(*arguments)
    world.commit(world.project)


def start_up(world, host="claude", cwd=None):
    """Run the installed program as a host's hook would, and return its reply."""
    process = world.start("auto-sync", host, cwd=cwd)
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out or "{}")


def pull_without_hooks(clone):
    shell(clone, "git -c core.hooksPath=/dev/null pull -q")


def worktree(world, *flags):
    world.commit(world.project)
    shell(world, f"git {' '.join(flags)} worktree add -q ../linked")
    return world.top / "linked"


def test_a_launcher_activates_a_new_work_tree_under_the_main_ones_approvals(world, source):
    shutil.copytree(PROBE, world.project / "own")
    shutil.copytree(FIXTURES / "guard", world.project / "guard")
    world.run("add", source, "./own", "./guard", "--all", "--host", "claude")
    world.run("add", "--mcp", "bare", "--", "python3", "own/server.py")
    linked = worktree(world)
    assert "echo" in tools_of(world, "bare", cwd=linked)
    assert skills_at(linked) == ["a", "b", "c"]
    shell(world, "git clean -fdxq", cwd=linked)
    assert "on duty" in fire(world, "claude", "SessionStart", cwd=linked).out
    assert "echo" in tools_of(world, "probe", cwd=linked)
    assert changed_in_git(world, linked) == []


def test_a_folder_that_only_claims_to_be_a_work_tree_gets_no_approval(world):
    world.run("add", "--mcp", "bare", "--no-health", "--host", "claude", "--", "cat")
    impostor = shutil.copytree(worktree(world), world.top / "impostor")
    world.run("sync", "--no-health", cwd=impostor, code=6, error="not-trusted")


def test_a_work_tree_keeps_an_approval_that_names_its_own_path(world):
    world.commit(world.project, {"capstore.toml": '[capabilities]\nbare.command = "cat"\n'})
    linked = worktree(world)
    (linked / ".git").rename(world.top / "pointer")  # So that it is approved as earlier releases did.
    world.run("sync", "--trust", "--no-health", cwd=linked)
    (world.top / "pointer").rename(linked / ".git")
    write(linked, {".capstore": None})
    world.run("sync", "--no-health", cwd=linked)


def test_a_launcher_leaves_a_clone_alone_until_all_is_approved(world, source):
    world.run("add", source, probe_repository(world), "--all", "--host", "claude")
    clone = world.teammate()
    before = contents(clone.project)
    assert "run the server" in clone.run("mcp-run", "probe", code=2, error="unknown-capability").err
    assert "run the server" in fire(clone, "claude", "Stop").json["systemMessage"]
    assert contents(clone.project) == before
    clone.run("trust", "grant")
    assert "echo" in tools_of(clone, "probe")


def test_servers_that_start_at_once_cause_one_sync(world, source):
    world.run("add", source, probe_repository(world), "--all", "--host", "claude")
    clone = world.teammate()
    clone.run("trust", "grant")
    for process in [clone.start("mcp-run", "probe") for _ in range(4)]:
        with process:
            assert "echo" in Session(process).tools()
    assert [one["command"] for one in clone.run("generations", "--json").json["generations"]][1:] == ["auto-sync"]


def test_git_syncs_after_a_pull_a_branch_switch_and_a_new_work_tree(world, source, clone):
    publish(world, "add", source, "--only", "b")
    assert "capstore synced: +b" in shell(clone, "git pull -q")
    assert skills_at(clone.project, ".agents/skills") == ["a", "b"]
    shell(clone, "git checkout -q -b old HEAD~1")
    assert skills_at(clone.project) == ["a"]
    shell(clone, "git worktree add -q ../linked main")
    assert skills_at(clone.top / "linked") == ["a", "b"]
    shell(clone, "git branch -q -u origin/main && git commit -q --allow-empty -m Mine && git pull -q --rebase")
    assert skills_at(clone.project) == ["a", "b"]
    assert changed_in_git(clone) == changed_in_git(clone, clone.top / "linked") == []
    clone.run("status")


def test_a_start_up_hook_syncs_and_follows_the_projects_own_skill(world, clone):
    write(world.project, {"own/SKILL.md": skill("own", "First.")})
    publish(world, "add", "./own")
    assert start_up(clone) == start_up(clone) == RELOAD
    pull_without_hooks(clone)
    assert start_up(clone) == RELOAD | {"systemMessage": "capstore synced: +own"}
    world.commit(world.project, {"own/SKILL.md": skill("own", "Second.")})
    pull_without_hooks(clone)
    start_up(clone, "codex", cwd=clone.project / "own")
    assert "Second." in clone.seen()["own"]


def test_with_nothing_to_do_the_check_loads_next_to_nothing(clone):
    start_up(clone)
    out, err = clone.start("auto-sync", "claude", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    assert json.loads(out) == RELOAD
    assert "| click" not in err.replace("  ", "")
    assert "capstore.cli.app" not in err


def test_a_starting_server_syncs_too(world, source, clone):
    publish(world, "add", probe_repository(world))
    shell(clone, "git pull -q; capstore trust grant")
    assert "echo" in tools_of(clone, "probe")


def test_it_never_resolves_or_approves_and_says_why(world, source, clone):
    lock = clone.read("capstore.lock")
    write(
        clone.project,
        {"capstore.toml": clone.read("capstore.toml") + f'b = {{ git = "{source}", path = "skills/b" }}\n'},
    )
    assert "does not match" in start_up(clone)["systemMessage"]
    assert clone.read("capstore.lock") == lock
    shell(clone, "git checkout -q .")
    publish(world, "add", probe_repository(world))
    assert "run the server" in shell(clone, "git pull -q")
    assert "capstore sync --trust" in start_up(clone)["systemMessage"]
    write(clone.project, {"capstore.toml": "auto-sync = true\n<<<<<<< ours\n"})
    assert "merge conflict" in start_up(clone)["systemMessage"]
    assert list(clone.listed()) == ["a"]


def test_a_rolled_back_project_stays_held(world, source, clone):
    publish(world, "add", source, "--only", "b")
    shell(clone, "git pull -q")
    clone.run("rollback")
    publish(world, "add", source, "--only", "c")
    assert "held" in shell(clone, "git pull -q")
    assert "held" in start_up(clone)["systemMessage"]
    assert skills_at(clone.project) == ["a"]
    clone.run("sync")
    assert start_up(clone) == RELOAD


def test_it_edits_no_tracked_file(world, clone):
    publish(world, "add", probe_repository(world))
    clone.git(clone.project, "pull", "-q")
    clone.run("sync", "--trust")
    world.run("add", probe_repository(world), "--as", "second")
    shell(world, "git checkout -q .mcp.json")
    world.commit(world.project)
    assert ".mcp.json does not match the lock" in shell(clone, "git pull -q")
    assert changed_in_git(clone) == []


def test_the_users_git_hooks_still_run_and_come_back_whole(world, source):
    hook = "#!/bin/sh -e\ntouch merged\nexit 0"
    world.commit(world.project)
    write(world.project, {".git/hooks/post-merge": hook, ".git/hooks/post-rewrite": "#!/usr/bin/env python3\n"})
    world.run("add", source, "--only", "a", "--host", "claude")
    before = contents(world.project / ".git/hooks")
    assert "no shell script" in world.run("init", "--auto-sync").err
    write(world.project, {".claude/skills/a": None})
    shell(world, ".git/hooks/post-merge")
    assert (world.project / "merged").exists()
    assert skills_at(world.project) == ["a"]
    world.run("rollback")
    assert contents(world.project / ".git/hooks") == before


@pytest.mark.parametrize(("ignored", "is_written"), [("", False), ("hooks\n", True)])
def test_a_folder_of_hooks_is_written_only_if_git_ignores_it(world, ignored, is_written):
    world.commit(world.project, {"hooks/pre-commit": "#!/bin/sh\n", ".gitignore": ignored})
    world.git(world.project, "config", "core.hooksPath", "hooks")
    said = world.run("init", "--auto-sync", "--host", "claude").err
    assert (world.project / "hooks/post-merge").exists() == is_written
    assert ("auto-sync --in ." in said) != is_written
    world.run("status")


def test_husky_is_asked_for_a_line_that_outlasts_its_installs(world):
    world.commit(world.project, {".husky/_/.gitignore": "*"})
    world.git(world.project, "config", "core.hooksPath", ".husky/_")
    hooks = [".husky/post-checkout", ".husky/post-merge", ".husky/post-rewrite"]
    assert f"in {', '.join(hooks)}" in world.run("init", "--auto-sync", "--host", "claude").err
    write(world.project, dict.fromkeys(hooks, "capstore auto-sync --in . </dev/null || true"))
    world.run("sync")
    write(world.project, {hook.replace("/", "/_/"): "#!/bin/sh\n" for hook in hooks})
    assert "husky" not in world.run("status").out


def test_the_committed_hook_is_harmless_without_capstore(clone):
    (entry,) = json.loads(clone.read(".claude/settings.json"))["hooks"]["SessionStart"]
    assert shell(clone, f"PATH=/nowhere; {entry['hooks'][0]['command']}") == ""


def test_skip_untrusted_installs_the_rest_and_names_what_it_leaves(world, source):
    outside = write(world.top / "outside", {"SKILL.md": skill("outside")})
    world.git(world.project, "init", "-q")
    world.run("add", source, "--only", "a", "--host", "claude,codex")
    plugin = {"hooks/hooks.json": (FIXTURES / "guard/hooks.json").read_text(), **skills("part")}
    plugin = world.repository("plugin", plugin | {".claude-plugin/plugin.json": '{"name": "plugin"}'})
    world.run("add", probe_repository(world), outside, plugin, "--all")
    clone = world.teammate()
    result = clone.run("sync", "--skip-untrusted", "--json")
    assert result.json["skipped"] == ["outside", "plugin/hooks", "probe"]
    assert skills_at(clone.project, ".agents/skills") == ["a", "part"]
    assert tools_of(clone, "probe") == []
    assert fire(clone, "codex", "SessionStart").out == ""
    assert changed_in_git(clone) == []
    assert not Path(clone.store / "trust").exists()
    assert not clone.run("sync", "--skip-untrusted", "--json").json["changed"]
    clone.run("add", "--local", source, "--only", "b")
    clone.run("try", source, "--only", "c", "--", "true")
    assert tools_of(clone, "probe") == []
    clone.run("status", code=1)
    clone.run("sync", code=6, error="not-trusted")
    clone.run("sync", "--trust")
    assert "echo" in tools_of(clone, "probe")


def test_a_rollback_of_the_projects_own_skill_holds_too(world, clone):
    write(clone.project, {"own/SKILL.md": skill("own", "Good.")})
    clone.run("add", "./own")
    write(clone.project, {"own/SKILL.md": skill("own", "Bad.")})
    start_up(clone)
    clone.run("rollback")
    assert "held" in start_up(clone)["systemMessage"]
    assert "Good." in clone.seen()["own"]


def test_a_link_that_git_has_taken_away_comes_back(clone):
    start_up(clone)
    write(clone.project, {".claude/skills/a": None})
    start_up(clone)
    assert skills_at(clone.project) == ["a"]


def test_it_deletes_no_tracked_file(world):
    world.commit(world.project, {"capstore.toml": 'link-mode = "vendor"\n'})
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    world.run("init", "--auto-sync")
    world.commit(world.project)
    world.commit(world.project, {"capstore.toml": world.read("capstore.toml").replace('"vendor"', '"link"')})
    assert "files that git tracks" in start_up(world)["systemMessage"]
    assert changed_in_git(world) == []


def test_what_was_skipped_is_named_at_each_start_until_it_is_approved(world, clone):
    publish(world, "add", probe_repository(world))
    shell(clone, "git pull -q; capstore sync --skip-untrusted")
    assert ["`probe`" in start_up(clone)["systemMessage"] for _ in range(2)] == [True, True]
    clone.run("trust", "grant")
    assert "echo" in tools_of(clone, "probe")


def test_a_server_does_not_wait_for_ever_for_a_sync(world, source, clone):
    clone.run("add", "--mcp", "copy", "--no-health", "--", "cat")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["flock", clone.project, "sh", "-c", "echo; read line"], **pipes) as other_command:
        other_command.stdout.readline()
        result = clone.run("mcp-run", "copy", stdin="Hello.", prepare=lambda: setattr(before_start, "PATIENCE", 0.1))
        other_command.stdin.write(b"\n")  # The sync that goes on has this pipe too, so closing it would end nothing.
    assert result.out == "Hello."
    assert "still syncing" in result.err
    clone.run("sync")


def test_it_says_when_a_branch_lacks_the_active_profile(world, source, clone):
    publish(world, "add", source, "--only", "b", "--profile", "review")
    assert "+b" not in shell(clone, "git pull -q")
    clone.run("switch", "review")
    assert "the profile review is gone" in shell(clone, "git checkout -q HEAD~1")


def test_it_leaves_out_the_profiles_that_a_sync_left_out(world, source, clone):
    publish(world, "add", source, "--only", "b", "--profile", "review")
    job = world.teammate("job")
    job.run("sync", "--profile", "default")
    assert start_up(job) == RELOAD
    assert "profile review has not been fetched" in job.run("status").out


def test_a_start_that_brings_a_plugins_hooks_says_that_they_begin_at_the_next(world, clone):
    world.commit(shutil.copytree(FIXTURES / "kit", world.top / "kit"))
    publish(world, "add", f"file://{world.top}/kit", "--all", "--no-health")
    pull_without_hooks(clone)
    clone.run("sync", "--skip-untrusted")
    assert "`capstore sync` installs what was skipped" in clone.run("trust", "grant").err
    assert "claude gets the changed plugins, with their hooks" in start_up(clone)["systemMessage"]
