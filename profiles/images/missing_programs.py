"""Programs that hooks start and that this machine has, but that an image will lack."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator

from capstore.profiles.change.plugin_files import hook_scripts
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.images.profile import ImageProfile
from capstore.profiles.images.toolchain import Toolchain
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.oci.bases import Base
from capstore.store.tree import Files

_STARTED = rb"(?m)(?:^|[|;&]|\$\(|\b(?:if|then|else|do|exec|xargs) )[ \t!]*([a-z][\w.-]*)(?=[ \t)]|$)"
_COMMENT = rb"(?m)^[ \t]*#.*"
_SHELL_SCRIPT = rb"#!.*\b(?:ba|da|z)?sh\b"
_KEYWORDS = {"time"}
"""Words of the shell that a machine may have as programs too."""


def missing_programs(store: Store, base: Base, toolchain: Toolchain, profile: ImageProfile) -> Iterator[str]:
    """A sentence for each member whose hooks have some. Only shell code is read."""
    runtimes = [toolchain.runtime(name)["supply"]["conda"] for name in toolchain.runtimes]
    present = {*base["programs"], *_KEYWORDS, "capstore", *(HOSTS[name].program for name in toolchain.hosts)}
    present.update(_programs_in(store, [f"{profile.farm.address}/bin", *runtimes]))
    for member, files in hook_scripts(store, profile.farm.members):
        absent = _started_programs(files).difference(present, _programs_in(store, member.get("path_folders", ())))
        if missing := sorted(filter(shutil.which, absent)):
            yield (
                f"the hooks of `{member.get('part_of', member['name'])}` will not find {', '.join(missing)}, which they"
                " seem to start; use a base that has each, or pin it, as with `capstore add conda:NAME`"
            )


def _programs_in(store: Store, folders: Iterable[str]) -> list[str]:
    return [name for folder in folders for name in disk.names_in(store.path(folder))]


def _started_programs(files: Files) -> set[str]:
    """The words that stand where a shell expects a command."""
    words: set[str] = set()
    for path, file in files.items():
        text = file.read() if file.size <= MANIFEST_LIMIT else b""
        if path.endswith(".sh") or re.match(_SHELL_SCRIPT, text):
            words.update(map(os.fsdecode, re.findall(_STARTED, re.sub(_COMMENT, b"", text))))
    return words
