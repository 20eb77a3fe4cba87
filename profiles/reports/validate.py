"""Whether a project's two files are valid. `validate` asks the very code that loads them."""

import os
from collections.abc import Sequence

from capstore.profiles.hosts.table import host_names
from capstore.profiles.project.manifest_file import parse_manifest
from capstore.resolver.capabilities.validate import Remark, validate_path
from capstore.resolver.locking.lockfile import parse_lock
from capstore.schemas.places import LOCK, MANIFEST


def validate_files(paths: Sequence[str]) -> tuple[list[str], list[Remark]]:
    """The files that were checked, and what is wrong with them. One that several paths lead to counts once."""
    results = [validate_path(path, {MANIFEST: _load_manifest, LOCK: parse_lock}) for path in paths]
    files = {os.path.normpath(file): file for checked, _ in results for file in checked}
    return list(files.values()), list(dict.fromkeys(remark for _, remarks in results for remark in remarks))


def _load_manifest(text: str, where: str) -> None:
    host_names(parse_manifest(text, where).hosts, where)
