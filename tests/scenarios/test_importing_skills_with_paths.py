"""A skill stays in its host's folder if a path that it names would lead nowhere from the store."""

import pytest

from support.world import skill, skills, write

PROJECT = {".gitignore": "gen/\ndist/\n.env\n", ".github/CODEOWNERS": "* @team\n"}


def import_beside_a_plain_skill(world, files):
    everything = skills("plain") | {f"skills/{path}": text for path, text in files.items()}
    world.commit(world.project, PROJECT | {f".claude/{path}": text for path, text in everything.items()})
    return world.run("import", "--trust").err


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("!`cat ${CLAUDE_SKILL_DIR}/../../../gen/api.md`", "gen/api.md"),
        ("See [the API](../../../gen/api.md).", "gen/api.md"),
        ("Read ../../../.github/CODEOWNERS.", ".github/CODEOWNERS"),
        ("Run `source ../../../.env`.", ".env"),
        ('Put it in "$CLAUDE_SKILL_DIR"/../../../reports/today.md', "reports/today.md"),
        ("Run `cat ${CLAUDE_SKILL_DIR}/../fetched/api.md`.", ".claude/skills/fetched/api.md"),
        ("Run `cd ${CLAUDE_SKILL_DIR}/../../.. && make`.", ""),
        ("Read ../../../../other-checkout/api.md", "other-checkout/api.md"),
    ],
)
def test_it_stays_if_the_path_is_hidden_or_generated_or_beyond_the_project(world, text, named):
    write(world.project.parent, {"other-checkout/api.md": "The API.\n"})
    said = import_beside_a_plain_skill(world, {"bound/SKILL.md": skill("bound", text)})
    assert "`bound`, which stays as it is" in said
    assert f"{named} by a path that would no longer lead there" in said
    assert list(world.listed()) == ["plain"]


def test_a_path_in_another_of_its_files_counts_from_there(world):
    files = {"bound/SKILL.md": skill("bound"), "bound/notes/more.md": "See ../../../../gen/api.md"}
    assert "refers to gen/api.md" in import_beside_a_plain_skill(world, files)


def test_sample_code_and_a_neighbour_that_moves_too_hold_nothing_back(world):
    text = """import a from '../dist/a'; import b from '../../dist/b'; import c from '../../../src/c'
Never read ../.env, nor ../../../../../../../../../../../../etc/passwd.
Run `cat ${CLAUDE_SKILL_DIR}/../plain/SKILL.md`."""
    import_beside_a_plain_skill(world, {"free/SKILL.md": skill("free", text)})
    assert sorted(world.listed()) == ["free", "plain"]


def test_a_global_skill_stays_if_it_names_a_file_elsewhere_in_the_home(world):
    files = skills("plain") | {"skills/bound/SKILL.md": skill("bound", "Follow ../../notes/style.md.")}
    write(world.home / ".claude", files | {"notes/style.md": "Be brief.\n"})
    assert "`bound`, which stays as it is" in world.run("import", "--global").err
    assert not (world.home / ".claude/skills/bound").is_symlink()
