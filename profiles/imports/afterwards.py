"""What a user is told once an import is through. It is only about what was really taken."""

import os

from capstore.profiles.change.intent import Addition
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.imports.generators import GENERATORS
from capstore.profiles.imports.imported import Imported
from capstore.profiles.project.project import Project
from capstore.profiles.transaction.copies import digest_at
from capstore.schemas.names import is_name, slug
from capstore.schemas.places import MANIFEST, STATE_FOLDER
from capstore.store.origins import is_ignored, is_tracked


def tell_what_differs(imported: Imported, addition: Addition, digests: dict[str, str | None], outcome: Outcome) -> None:
    """`digests` are those of the skills as they were installed."""
    project = imported.project
    for name in addition.requests:
        for warning in imported.warnings.get(name, ()):
            project.events.warn(warning)
    if names := ", ".join(f"`{name}`" for name in addition.requests if name in imported.with_scripts):
        project.events.warn(f"the scripts of {names} now run from a read-only copy in the store; try them once")
    if imported.shipped & imported.relocations.keys() and not imported.is_vendored:
        project.events.note(
            'committed skills become links that git ignores; for people without capstore, set `link-mode = "vendor"`'
        )
    _warn_of_fixed_plugins(imported, addition)
    _tell_who_gets_servers(imported, addition)
    _note_new_names(project, imported, outcome)
    _warn_of_differing_skills(project, addition, digests, outcome)


def _warn_of_fixed_plugins(imported: Imported, addition: Addition) -> None:
    """Adding the catalog is left to the user, since its names would then hide the official catalog's."""
    by_command: dict[str, list[str]] = {}
    for name, command in sorted(imported.versions_chosen_by.items()):
        if name in addition.requests:
            by_command.setdefault(command, []).append(name)
    for command, names in by_command.items():
        listed = " ".join(names)
        imported.project.events.warn(
            f"`update` will not see the versions that their marketplace chooses next for: {', '.join(names)}. To follow"
            f" it, run `{command}`, `capstore remove {listed}` and `capstore add {listed}`,"
            " which takes its present choice"
        )


def _tell_who_gets_servers(imported: Imported, addition: Addition) -> None:
    project = imported.project
    for path in imported.server_configs:
        names = [name for name in addition.requests if path in imported.wanted_by[name]]
        if not names:
            continue
        if is_tracked(os.path.abspath(path)):
            project.events.note(
                f"the servers taken from {path} will start through capstore, so each teammate needs that"
            )
        elif is_ignored(os.path.abspath(path)) and not project.is_global and not is_ignored(project.path(MANIFEST)):
            project.events.warn(
                f"git ignores {path}, but your team will get {', '.join(names)} with {MANIFEST};"
                " to keep one to yourself, `capstore remove` it, and `add` it with --local"
            )


def _note_new_names(project: Project, imported: Imported, outcome: Outcome) -> None:
    taken = imported.takeover().entries
    for name, entry in imported.replaced:
        if entry in taken and not is_name(name) and any(step["path"] == entry.place for step in outcome.plan):
            project.events.note(f"{entry.place}: `{name}` is called `{slug(name)}` from now on")


def _warn_of_differing_skills(
    project: Project, addition: Addition, digests: dict[str, str | None], outcome: Outcome
) -> None:
    _, farm = outcome.farms[addition.profile]
    generated = []
    for name, before in digests.items():
        if name not in addition.requests:
            continue
        if before == digest_at(project.store.path(f"{farm}/skills/{name}"), as_copied=True):
            continue
        if not addition.requests[name].git and (addition.requests[name].path or "").partition("/")[0] in GENERATORS:
            generated.append(f"`{name}`")
            continue
        cause = (
            "had front matter that not every host loads, files that git ignores, or no word of its pinned packages;"
            f" `diff -r {addition.requests[name].path} {STATE_FOLDER}/current/skills/{name}` shows which"
        )
        if addition.requests[name].git:
            cause = "was older, edited or not loadable; to keep an edit, make it again with `capstore patch`"
        project.events.warn(f"`{name}` differs from the copy that was installed: that {cause}")
    if generated:
        project.events.warn(
            f"the generated copies of these were older, or were adapted to their hosts: {', '.join(generated)}"
        )
