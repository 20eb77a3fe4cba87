"""A teammate wanders through random commands while the team's files change, and must end as a fresh clone does."""

import random
import re
import shutil
import subprocess

import pytest

from support.catalogs import FIXTURES
from support.team import changed_in_git, teammate_with_mirrors
from support.world import contents, skill, write

SEEDS = range(60)
FROM_FIXTURES = ("shout", "kit", "guard", "probe", "tabs", "explain", "glossary")
PROFILES = ("default", "other")
HOSTS = ("claude", "codex", "gemini", "cursor", "opencode", "copilot")
FOLLOWING = ("sync --trust", "sync --skip-untrusted", "sync --trust --profile PROFILE", "switch PROFILE")
OTHERS = (
    "rollback",
    "trust revoke --all",
    "trust grant",
    "gc --keep 0",
    "repair",
    "remove --local NAME",
    "add --local SOURCE",
    "auto-sync claude",
    "git clean -fdxq",
    "git checkout -qf HEAD~1",
)


def make_sources(world, mirrors):
    """The words after `add`, by name."""
    mirrors.wheel("first", "1.0")
    sources = {
        "first": ["pypi:first"],
        "doc": [world.repository("doc", {"SKILL.md": skill("doc")}), "--with", "pypi:first"],
        "plain": [world.repository("plain", {"SKILL.md": skill("plain")})],
    }
    for name in FROM_FIXTURES:
        world.commit(shutil.copytree(FIXTURES / name, world.top / name))
        sources[name] = [f"file://{world.top}/{name}", "--all"]
    return sources


def change_the_teams_files(world, dice, sources):
    name, profile = dice.choice(sorted(sources)), dice.choice(PROFILES)
    step = dice.choice(["add", "add", "add", "remove", "settings"])
    if step == "add":
        world.run("add", *sources[name], "--profile", profile, "--no-health")
    elif step == "remove":
        world.run("remove", name, "--profile", profile, "--no-health", code=None)
    else:
        manifest = re.sub(r"(?m)^(hosts|link-mode|auto-sync) = .*\n", "", world.read("capstore.toml"))
        write(world.project, {"capstore.toml": random_settings(dice) + manifest})
        world.run("sync", "--trust", "--no-health")
        if ours_now := world.git(world.project, "ls-files", "--cached", "--ignored", "--exclude-standard").splitlines():
            world.git(world.project, "rm", "-q", "--cached", *ours_now)  # As that `sync` advises.
    world.commit(world.project)


def random_settings(dice):
    hosts, mode = dice.sample(HOSTS, dice.randint(1, 4)), dice.choice(["link", "link", "copy", "vendor"])
    return f"hosts = {hosts}\nlink-mode = '{mode}'\nauto-sync = {dice.choice(['true', 'false'])}\n"


def pull(world):
    world.git(world.project, "fetch", "-q")
    world.git(world.project, "checkout", "-qf", "--detach", "origin/HEAD")


def random_command(dice, sources):
    command, name = dice.choice(dice.choice([FOLLOWING, OTHERS])), dice.choice(sorted(sources))
    meanings = {"PROFILE": [dice.choice(PROFILES)], "NAME": [name], "SOURCE": sources[name]}
    return [str(one) for word in command.split() for one in meanings.get(word, [word])]


def as_hosts_read(world):
    """The order of a config's entries is that in which they came."""
    files = {path: file for path, file in contents(world.project).items() if file != "empty folder"}
    for path in files.keys() & {".claude/settings.local.json", ".github/hooks/capstore.json"}:
        files[path] = sorted(line.strip(b" ,") for line in files[path][0].splitlines())
    return files


@pytest.mark.parametrize("seed", SEEDS)
def test_random_detours_end_where_a_fresh_clone_does(world, mirrors, seed):
    dice, sources = random.Random(seed), make_sources(world, mirrors)
    world.commit(world.project, {"capstore.toml": random_settings(dice) + "[profiles.other]\n"})
    world.run("sync")
    for _ in range(4):
        change_the_teams_files(world, dice, sources)
    used = teammate_with_mirrors(world, mirrors, "used")
    for _ in range(16):
        if dice.random() < 0.25:
            change_the_teams_files(world, dice, sources)
            pull(used)
            print("pull:", world.read("capstore.toml"))
            continue
        words = random_command(dice, sources)
        if words[0] == "git":
            print(words)
            subprocess.run(words, cwd=used.project, env=used.env, capture_output=True)  # History may have run out.
            continue
        result = used.run(*words, code=None)
        print(words, result.code, result.text)
        assert result.code != 7
        if words[0] == "sync" and result.code == 0:
            assert changed_in_git(used) == []
    pull(used)
    for name in ("capstore.local.toml", "capstore.local.lock"):
        (used.project / name).unlink(missing_ok=True)
    fresh = teammate_with_mirrors(world, mirrors, "fresh")
    for checkout in (used, fresh):
        checkout.run("sync", "--trust", "--profile", "default")
        checkout.run("sync")
        checkout.run("status")
        assert changed_in_git(checkout) == []
    assert as_hosts_read(used) == as_hosts_read(fresh)
