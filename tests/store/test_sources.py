"""Git in all its spellings, and archives."""

import io
import shutil
import tarfile

import pytest

from support.servers import serving
from support.world import contents, skill, skills, write


@pytest.fixture
def commits(world):
    """acme/skills, whose `pdf` says which commit it is."""
    world.pose_as_github()
    folder, made = world.top / "acme/skills", {}
    for label, ref in (
        ("1.0", "tag v1.0.0"),
        ("1.2", "tag v1.2.0"),
        ("2.0", "tag v2.0.0"),
        ("topic", "branch feature/x"),
    ):
        made[label] = world.commit(folder, skills("pdf", "xlsx", body=label))
        world.git(folder, *ref.split())
    made["head"] = world.commit(folder, skills("pdf", body="head"))
    (world.top / "acme/skills.git").symlink_to("skills")
    return made


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("acme/skills --only pdf", "head"),
        ("acme/skills/skills/pdf", "head"),
        ("acme/skills/skills/pdf#v1.0.0", "1.0"),
        ("acme/skills/skills/pdf#^1", "1.2"),
        ("acme/skills/skills/pdf#1.x", "1.2"),
        ("acme/skills/skills/pdf#COMMIT", "1.0"),
        ("acme/skills/skills/pdf#SHORT", "1.0"),
        ("acme/skills@pdf", "head"),
        ("acme/skills@v2.0.0 --only pdf", "2.0"),
        ("https://github.com/acme/skills/tree/feature/x/skills/pdf", "topic"),
        ("https://github.com/acme/skills/blob/main/skills/pdf/SKILL.md", "head"),
        ("https://gitlab.com/acme/skills/-/tree/v1.2.0/skills/pdf?ref_type=tags", "1.2"),
        ("https://github.com/acme/skills.git#feature/x --only pdf", "topic"),
        ("git@github.com:acme/skills.git --only PDF", "head"),
        ("ssh://git@github.com/acme/skills#v2.0.0 --only pdf", "2.0"),
    ],
)
def test_every_spelling_is_pinned_to_its_commit(world, commits, typed, label):
    typed = typed.replace("COMMIT", commits["1.0"]).replace("SHORT", commits["1.0"][:8])
    world.run("add", *typed.split(), "--host", "claude")
    assert world.seen() == {"pdf": skill("pdf", label)}
    assert f'commit = "{commits[label]}"' in world.read("capstore.lock")


def test_a_word_that_is_both_a_skill_and_a_ref_is_refused(world, commits):
    world.git(world.top / "acme/skills", "tag", "pdf")
    assert "both a skill and a ref" in world.run("add", "acme/skills@pdf", code=2).err
    assert "did you mean `main`" in world.run("add", "acme/skills#mian", code=4).err


def test_a_repository_is_fetched_once_for_all_of_its_skills(world, commits):
    assert world.run("add", "acme/skills", "--all", "-v").err.count("fetching") == 1
    teammate = world.teammate()
    shutil.copy(world.home / ".gitconfig", teammate.home)
    assert teammate.run("sync", "-v").err.count("fetching") == 1


def test_a_token_in_a_url_is_never_written_or_printed(world):
    folder = world.top / "source"
    world.commit(folder, skills("a"))
    world.git(folder, "update-server-info")
    with serving(world.top) as url:
        secret = url.replace("//", "//me:hunter2@")
        said = world.run("add", f"{secret}/source/.git", "-v").text + world.run("add", f"{secret}/absent", code=4).text
    written = b"".join(path.read_bytes() for path in world.top.rglob("*") if path.is_file())
    assert list(world.listed()) == ["a"]
    assert "hunter2" not in said
    assert b"hunter2" not in written


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar", "tar"])
def test_archives_by_file_and_by_url(world, form):
    write(world.top / "release/pack-1.0", skills("a") | {"skills/a/run.sh": "#!/bin/sh\n"})
    archive = shutil.make_archive(world.top / "pack", form, world.top / "release")
    world.run("add", archive, "--host", "claude")
    with serving(world.top) as url:
        world.run("add", f"{url}/{archive.rpartition('/')[2]}", "--profile", "web")
        assert world.listed() == {"a": world.listed("-p", "web")["a"] | {"source": world.listed()["a"]["source"]}}
        assert contents(world.project / ".claude/skills/a") == contents(world.top / "release/pack-1.0/skills/a")
        teammate = world.teammate()
        write(world.top / "release/pack-1.0", skills("a", body="Swapped."))
        shutil.make_archive(world.top / "pack", form, world.top / "release")
        assert "SHA-256" in teammate.run("sync", "--frozen", "--profile", "web", code=5).err


def tar_of(world, *members):
    with tarfile.open(world.top / "bad.tar", "w") as tar:
        for name, kind, target in (("SKILL.md", tarfile.REGTYPE, ""), *members):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            tar.addfile(member, io.BytesIO())
    return world.top / "bad.tar"


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("../evil", tarfile.REGTYPE, "")], "escapes"),
        ([("/tmp/evil", tarfile.REGTYPE, "")], "escapes"),
        ([("device", tarfile.CHRTYPE, "")], "device"),
        ([("hard", tarfile.LNKTYPE, "/etc/passwd")], "points outside"),
        ([("link", tarfile.SYMTYPE, "."), ("link/evil", tarfile.REGTYPE, "")], "both a folder and"),
        ([("Notes", tarfile.REGTYPE, ""), ("notes", tarfile.REGTYPE, "")], "only by case"),
        ([("caf\u00e9", tarfile.REGTYPE, ""), ("cafe\u0301", tarfile.REGTYPE, "")], "Unicode form"),
        ([("d/" * 70 + "f", tarfile.REGTYPE, "")], "limit of 64 levels"),
    ],
)
def test_an_unsafe_archive_is_refused(world, members, cause):
    assert cause in world.run("add", tar_of(world, *members), code=2).err
    assert list((world.store / "objects").iterdir()) == []


def test_a_cut_archive_is_refused(world):
    archive = tar_of(world, ("other", tarfile.REGTYPE, ""))
    archive.write_bytes(archive.read_bytes()[:512])
    assert "not a whole" in world.run("add", archive, code=2).err


def test_tree_limits_are_settings_and_concern_only_the_chosen_capability(world):
    write(world.home, {".config/capstore/config.toml": "[limits]\nfiles = 2\n"})
    source = world.repository("source", skills("big", "small") | {f"skills/big/{n}": "" for n in range(3)})
    assert "limit of 2 files" in world.run("add", source, "--only", "big", code=2).err
    world.run("add", source, "--only", "small")
