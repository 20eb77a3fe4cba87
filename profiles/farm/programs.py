"""The programs of tools and servers, and the command lines that start them."""

import json
import os
import re
from collections.abc import Sequence

from capstore.profiles.farm.launchers import LAUNCHER, interpreter_of, looks_at_own_path, script_launcher
from capstore.profiles.farm.member import MemberDraft
from capstore.resolver.capabilities.launch import variable_names
from capstore.resolver.capabilities.own_paths import own_paths
from capstore.resolver.capabilities.plugin_parts import NativePart
from capstore.resolver.capabilities.plugin_servers import PLUGIN_ROOT
from capstore.schemas.launch import referenced
from capstore.schemas.names import is_name
from capstore.schemas.places import DATA, OBJECTS, WORKSPACE
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.packages.protocol import PROGRAMS
from capstore.store.packages.uv_program import is_launcher
from capstore.store.tree import EXECUTABLE, join

OWN_PYTHON = "python"
"""Among the programs of a capability with its own pyproject.toml: Python with its packages."""


def programs_of(draft: MemberDraft) -> dict[str, str]:
    """Name -> path in the capability."""
    pin = draft.pin
    if pin.conda:
        return _installed_programs(draft)
    programs = {name: f"bin/{name}" for name in draft.names("bin") if draft.file(f"bin/{name}")}
    installed = _installed_programs(draft)
    if installed.keys() - {OWN_PYTHON}:
        programs = {}
    programs |= installed
    if pin.entrypoint:
        if not draft.file(pin.entrypoint):
            raise draft.refuse(f"has no file {pin.entrypoint}, which is its entrypoint", "correct its capability.yaml")
        programs = {pin.name: pin.entrypoint} | programs
    if programs.keys() - {OWN_PYTHON}:
        return programs
    for name in draft.names():
        if (file := draft.file(name)) and (file.kind == EXECUTABLE or name.endswith(".sh")):
            programs[re.sub(r"\.(sh|py|js)$", "", name)] = name
    return programs


def runnable(draft: MemberDraft, path: str, python: str | None = None) -> str | None:
    """What a link on PATH leads to: the file itself, or a launcher that starts it."""
    file, source = draft.file(path), join(draft.member["path"], path)
    assert file
    through = None
    if python and path.endswith(".py"):
        through = join(draft.member["path"], python)
    needs_real_path = draft.settings.has_environments and looks_at_own_path(file)
    if file.kind == EXECUTABLE and not through and not needs_real_path:
        return source
    if launcher := script_launcher(source, file, through):
        return draft.derive(LAUNCHER, {"script": path}, lambda: launcher) + "/run"
    return None


def command_line(draft: MemberDraft, words: Sequence[str]) -> list[str]:
    """The words as they are run. One that names a program or file of the capability means that one."""
    program, *arguments = (_as_own_path(draft, word) for word in words)
    line = _start(draft, program)
    for word in arguments:
        if draft.file(word):
            line.append(_in_store(draft, word))
        else:
            line.append(with_root_in_store(draft, word))
    return line


def own_variables(draft: MemberDraft) -> dict[str, list[str]]:
    """The variables of a hook, or of a native plugin's server: its own, and those that Claude would give it."""
    pin = draft.pin
    draft.member["data"] = draft.data_name
    fixed = {"CLAUDE_PLUGIN_ROOT": PLUGIN_ROOT, "CLAUDE_PLUGIN_DATA": DATA, "CLAUDE_PROJECT_DIR": WORKSPACE}
    needed, optional = variable_names(pin)
    if isinstance(pin, NativePart):
        draft.member["data"] = pin.data_name
        fixed |= pin.options
        settable = [name for name, value in pin.options.items() if name in referenced(value)]
        optional = sorted({*optional, *settable}.difference(needed))
    assignments = [f"{name}={with_root_in_store(draft, value)}" for name, value in (fixed | pin.variables).items()]
    return {"need": needed, "pass": optional, "set": assignments}


def scripts_run_by(draft: MemberDraft, line: str, label: str) -> list[tuple[str, str]]:
    """A command line with its label, and the path and text of each of the capability's own files that it names."""
    texts = [(label, line)]
    for path in re.findall(r'CLAUDE_PLUGIN_ROOT\}?"?/([\w./-]+)', line):
        if (script := draft.file(path)) and script.size <= MANIFEST_LIMIT:
            texts.append((path, script.read().decode(errors="replace")))
    return texts


def copy_if_writable(draft: MemberDraft, scripts: Sequence[tuple[str, str]]) -> None:
    """Have a server or hook run from a copy, if its entry says so or its `scripts` could not start otherwise.

    An environment finds the code beside itself, so that is copied too.
    """
    builds_inside = any(own_paths(path, text).builds_inside for path, text in scripts)
    if draft.pin.hash and (draft.pin.writable or builds_inside):
        if draft.is_new and not draft.pin.writable:
            draft.events.note(
                f"`{draft.pin.name}` installs its own packages, unpinned, so it runs from a writable copy;"
                " its first start needs the network, also after an update or rollback"
            )
        environments = {folder.partition("/")[0] for folder in draft.member.get("path_folders", ())}
        draft.member["copied"] = [draft.pin.hash, *environments]


def with_root_in_store(draft: MemberDraft, text: str) -> str:
    if isinstance(draft.pin, NativePart):
        return text.replace(PLUGIN_ROOT, os.path.join(OBJECTS, draft.pin.plugin_path))
    if not draft.member["path"]:
        return text
    return text.replace(PLUGIN_ROOT, _in_store(draft, ""))


def _installed_programs(draft: MemberDraft) -> dict[str, str]:
    if not draft.pin.ecosystem or not (listed := draft.file(PROGRAMS)):
        return {}
    programs = {name: path for name, path in json.loads(listed.read()).items() if is_name(name)}
    for path in programs.values():
        if not draft.file(path):
            hint = "use a published package, or commit that file"
            if draft.pin.ecosystem == "npm" and draft.pin.has_tree:
                hint = f"if its `prepare` or `build` script makes that, pass --allow-scripts {draft.pin.name}"
            raise draft.refuse(f"has no file {path}", hint)
    return programs


def _as_own_path(draft: MemberDraft, word: str) -> str:
    path = word.removeprefix(f"{PLUGIN_ROOT}/")
    if draft.file(path) and not draft.pin.server_of:
        return path
    return word


def _start(draft: MemberDraft, program: str) -> list[str]:
    """The words that start a program: itself, or its interpreter and its file."""
    programs, is_python = programs_of(draft), draft.pin.ecosystem == "pypi"
    if program == "python3" and is_python:
        program = OWN_PYTHON
    path = programs.get(program, program)
    file = draft.file(path)
    if file is None:
        return [with_root_in_store(draft, program)]
    if (
        is_python
        and "path_folders" in draft.member
        and (program == OWN_PYTHON or path.endswith(".py") or is_launcher(file))
    ):
        python = f"{OBJECTS}/{draft.member['path_folders'][0]}/python"
        if program == OWN_PYTHON:
            return [python]
        return [python, _in_store(draft, path)]
    if path.endswith(".py") and is_python and OWN_PYTHON in programs:
        return [_in_store(draft, programs[OWN_PYTHON]), _in_store(draft, path)]
    if file.kind == EXECUTABLE:
        return [_in_store(draft, path)]
    return [*interpreter_of(path, file), _in_store(draft, path)]


def _in_store(draft: MemberDraft, path: str) -> str:
    folder = draft.member["path"]
    if isinstance(draft.pin, NativePart) and draft.pin.kind == "mcp-server" and not draft.pin.server_of:
        folder = draft.pin.plugin_path
    inner = join(folder, path)
    if inner.startswith("/"):
        return inner
    return f"{OBJECTS}/{inner}"
