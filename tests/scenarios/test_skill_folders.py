"""Hosts' skill folders, and the files of the user's beside ours."""

import shutil
from pathlib import Path

import pytest

from support.world import contents, skill, skills, write


@pytest.fixture
def source(world):
    return world.repository("source", skills("pdf", "xlsx") | {"skills/pdf/run.sh": "#!/bin/sh\n"})


@pytest.mark.parametrize(
    ("hosts", "linked", "copied"),
    [
        ("claude", [".claude"], []),
        ("codex,gemini,opencode,copilot", [".agents"], []),
        ("claude,opencode,copilot", [".claude"], []),
        ("Claude-Code,codex-cli", [".agents", ".claude"], []),
        ("continue", [], [".continue"]),
        ("cursor", [], [".cursor"]),
        ("claude,codex,gemini,opencode,copilot,continue,cursor", [".agents", ".claude"], [".continue", ".cursor"]),
    ],
)
def test_the_fewest_folders_cover_the_hosts(world, source, hosts, linked, copied):
    world.git(world.project, "init", "-q")
    world.run("add", source, "--only", "pdf", "--host", hosts)
    entries = sorted(world.project.glob(".*/skills/pdf"))
    assert [path.parts[-3] for path in entries if path.is_symlink()] == linked
    assert [path.parts[-3] for path in entries if not path.is_symlink()] == copied
    assert all(contents(path) == contents(world.top / "source/skills/pdf") for path in entries)
    untracked = {line[3:] for line in world.git(world.project, "status", "--porcelain", "-uall").splitlines()}
    assert untracked - {".geminiignore"} == {"capstore.toml", "capstore.lock"}


def test_hosts_are_detected(world, source):
    write(world.project, {"GEMINI.md": ""})
    write(world.home, {".codex/config.toml": ""})
    assert {"codex", "gemini"} <= set(world.run("add", source, "--all", "--json").json["hosts"])


def test_every_clash_is_listed_before_anything_changes(world, source):
    mine = {f".claude/skills/{name}/SKILL.md": "mine" for name in ("pdf", "xlsx", "other")}
    before = contents(write(world.project, mine))
    refused = world.run("add", source, "--all", "--host", "claude", code=3, error="in-the-way").err
    assert all(word in refused for word in (".claude/skills/pdf", ".claude/skills/xlsx", "--backup"))
    assert contents(world.project) == before

    world.run("add", source, "--all", "--host", "claude", "--backup")
    assert world.seen() == {"other": "mine", "pdf": skill("pdf"), "xlsx": skill("xlsx")}
    world.run("gc", "--keep", "0")
    world.run("rollback")
    assert contents(world.project) == before


def test_removing_everything_leaves_the_users_skills(world, source):
    write(world.project, {".claude/skills/mine/SKILL.md": "mine", ".claude/skills/link": Path("mine")})
    world.run("add", source, "--all", "--host", "claude")
    world.run("remove", "pdf", "xlsx")
    assert world.seen() == {"link": "mine", "mine": "mine"}


def test_a_host_folder_may_be_a_link(world, source):
    (world.home / "dotfiles/deep/claude").mkdir(parents=True)
    write(world.project, {".claude": world.home / "dotfiles/deep/claude"})
    world.run("add", source, "--all", "--host", "claude")
    assert list(world.seen()) == ["pdf", "xlsx"]
    world.run("rollback")
    assert list((world.home / "dotfiles/deep/claude").iterdir()) == []


def test_a_link_that_came_with_the_repository_cannot_lead_us_out(world, source):
    world.run("add", source, "--all", "--host", "codex")
    target = world.top / "victim"
    target.mkdir()
    write(world.project, {".claude": target, "capstore.toml": world.read("capstore.toml").replace("codex", "claude")})
    teammate = world.teammate()
    assert "outside the project" in teammate.run("sync", code=6, error="not-trusted").err
    assert list(target.iterdir()) == []


def test_dropping_a_host_takes_our_entries_away(world, source):
    world.run("add", source, "--all", "--host", "claude", "--host", "cursor")
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace('"claude", "cursor"', '"codex"')})
    world.run("sync")
    assert sorted(path.name for path in world.project.glob(".*")) == [".agents", ".capstore"]
    world.run("rollback")
    assert sorted(path.name for path in world.project.glob(".*")) == [".capstore", ".claude", ".cursor"]


def test_status_sees_a_lost_link_and_sync_restores_it(world, source):
    world.run("add", source, "--all", "--host", "claude")
    (world.project / ".claude/skills/pdf").unlink()
    assert "link pdf" in world.run("status", code=1).out
    assert world.run("sync", "--json").json["generation"] == 1
    assert list(world.seen()) == ["pdf", "xlsx"]


def test_copies_are_writable_and_their_edits_are_kept(world, source):
    write(world.project, {"capstore.toml": 'hosts = ["claude"]\nlink-mode = "copy"\n'})
    world.run("add", source, "--all")
    copy = world.project / ".claude/skills/pdf/SKILL.md"
    assert not copy.parent.is_symlink()
    assert (copy.stat().st_nlink, copy.stat().st_mode & 0o200) == (1, 0o200)
    copy.write_text("my edit")
    assert "edited" in world.run("status", code=1).out
    world.repository("source", skills("pdf", body="Newer."))
    assert "has been edited" in world.run("update", code=3, error="in-the-way").err
    assert copy.read_text() == "my edit"
    world.run("update", "--backup")
    assert copy.read_text() == skill("pdf", "Newer.")
    world.run("rollback")
    assert copy.read_text() == "my edit"


def test_the_link_mode_can_change_both_ways(world, source):
    world.run("add", source, "--all", "--host", "claude")
    linked = world.read("capstore.toml")
    for manifest, is_link in (('link-mode = "copy"\n' + linked, False), (linked, True)):
        write(world.project, {"capstore.toml": manifest})
        world.run("sync")
        assert (world.project / ".claude/skills/pdf").is_symlink() == is_link
        assert list(world.seen()) == ["pdf", "xlsx"]


def test_a_state_folder_that_came_with_the_repository_is_not_believed(world, source):
    world.run("add", source, "--all", "--host", "cursor")
    world.git(world.project, "init", "-q")
    world.git(
        world.project, "add", "-f", ".capstore/receipts.json", ".capstore/generations/1.json", ".capstore/current"
    )
    teammate = world.teammate()
    assert teammate.listed() == {}
    teammate.run("rollback", code=2, error="bad-input")
    teammate.run("sync", "--frozen")
    assert list(teammate.listed()) == ["pdf", "xlsx"]


def test_a_backup_by_sync_is_a_generation_of_its_own(world, source):
    world.run("add", source, "--all", "--host", "cursor")
    write(world.project, {".cursor/skills/pdf/SKILL.md": "my edit"})
    world.run("sync", "--backup")
    assert world.seen(".cursor/skills")["pdf"] == skill("pdf")
    world.run("rollback")
    assert world.seen(".cursor/skills") == {"pdf": "my edit", "xlsx": skill("xlsx")}


def test_a_global_skill_that_claude_prefers_is_named(world):
    source = world.repository("source", skills("a"))
    world.run("add", source, "--global", "--host", "claude")
    assert "uses your" not in world.run("add", source, "--host", "claude").err
    world.repository("source", skills("a", body="Newer."))
    assert "claude uses your" in world.run("update").err
    assert "claude uses your" in world.run("status").out


def test_global_advice_works_as_it_is_printed_and_copilots_home_gets_the_skills(world):
    world.env["COPILOT_HOME"] = str(world.home / "copilot")
    world.run("add", world.repository("source", skills("a")), "--global", "--host", "copilot")
    (link := world.home / "copilot/skills/a").unlink()
    world.run(*world.run("status", "--global", code=1).out.partition("fix: capstore")[2].split())
    assert link.exists()


def test_gemini_does_not_get_a_command_as_a_skill_too(world):
    source = write(world.top / "ship", {"capability.yaml": "kind: prompt", "prompt.md": "Ship it."})
    world.run("add", source, "--host", "gemini,codex,copilot")
    found = [list(world.seen(f"{folder}/skills")) for folder in (".agents", ".codex", ".github")]
    assert found == [[], ["ship"], ["ship"]]
    assert "Ship it." in world.read(".gemini/commands/ship.toml")


@pytest.mark.parametrize("yours", [".claude/commands/ship.md", ".claude/skills/ship/SKILL.md"])
def test_what_claude_prefers_to_a_projects_command_is_named(world, yours):
    files = {"capability.yaml": "name: ship\nversion: 1.0.0\nkind: prompt\n", "ship.md": "Ship it.\n"}
    assert "uses your" not in world.run("add", write(world.top / "ship", files), "--host", "claude").err
    write(world.home, {yours: skill("ship")})
    assert f"claude uses your {world.home}/{yours.removesuffix('/SKILL.md')}," in world.run("status").out


@pytest.mark.parametrize("mode", ["copy", "vendor"])
def test_links_whose_receipts_are_lost_make_way_for_copies(world, mode):
    world.commit(world.project, {"README.md": "Ours."})
    world.run("add", world.repository("one", skills("a")), "--host", "claude")
    shutil.rmtree(world.project / ".capstore")
    write(world.project, {"capstore.toml": f'link-mode = "{mode}"\n' + world.read("capstore.toml")})
    world.run("sync")
    assert not (world.project / ".claude/skills/a").is_symlink()
    world.run("status")
