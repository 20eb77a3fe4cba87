"""The project's own files that name a folder whose skills an import turns into links, or that would fill it again."""

import os

from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.imported import Imported
from capstore.profiles.wiring.managed_paths import ADOPTED
from capstore.resolver.capabilities.references import SCRIPT_SUFFIXES
from capstore.schemas.places import STATE_FOLDER, VENDOR_FOLDER, is_within
from capstore.schemas.text import count
from capstore.store.origins import files_that_mention

_MOST_NAMED = 4
_INSTALLERS = ("skills add", "skills experimental_install", "apm install", "rulesync generate", "ruler apply")


def mention_warnings(imported: Imported) -> list[str]:
    """Call it before the skills move. Rules, hooks and workflows that name their folder may no longer do their job."""
    project = imported.project
    if project.is_global:
        return []
    taken = [place for place in imported.relocations if not os.path.isabs(place)]
    emptied, ours = set(map(os.path.dirname, taken)), [*taken, STATE_FOLDER, VENDOR_FOLDER]
    folders = {path for host in HOSTS.values() for path in host.project.skills if project.place(path) in emptied}
    warnings = []
    for folder in sorted(folders):
        found = files_that_mention(project.root, folder)
        files = [path for path in found if not any(is_within(path, place) for place in ours)]
        if not files:
            continue
        files.sort(key=lambda path: (path.endswith(".md") and not path.startswith("."), path))  # Prose comes last.
        warning = (
            f"{folder} is named in {count(len(files), 'file')} of yours, such as {', '.join(files[:_MOST_NAMED])};"
            f" `git grep -lF {folder}` lists them\n"
            f"  a rule or hook for edits there now has to match {ADOPTED}/, where you edit your skills"
        )
        if not imported.is_vendored:
            warning += (
                "\n  a workflow that uses them has to run `capstore sync` first, and a search or a build may pass over"
                ' or refuse links; `link-mode = "vendor"` avoids all that'
            )
        warnings.append(warning)
    if taken:
        warnings += _installer_warnings(project.root, ours)
    return warnings


def _installer_warnings(root: str, ours: list[str]) -> list[str]:
    found = files_that_mention(root, *_INSTALLERS)
    scripts = [path for path in found if _is_script(path) and not any(is_within(path, place) for place in ours)]
    if not scripts:
        return []
    return [
        f"another installer may run from {', '.join(scripts[:_MOST_NAMED])}, and put its own copies back;"
        " run `capstore sync` there instead"
    ]


def _is_script(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name in ("package.json", "makefile", "justfile") or name.endswith((*SCRIPT_SUFFIXES, ".yml", ".yaml"))
