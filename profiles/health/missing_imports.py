"""What skills' scripts import and nothing provides. No script is run, and nothing is installed on a guess."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from typing import NamedTuple

from capstore.resolver.capabilities.own_packages import files_it_may_run
from capstore.resolver.capabilities.script_imports import (
    interpreters,
    likely_distribution,
    node_imports,
    own_modules,
    python_imports,
)
from capstore.schemas.places import AGENT_SHELL
from capstore.schemas.settings import Limits
from capstore.schemas.state import Member
from capstore.store import disk
from capstore.store.facts import find_program
from capstore.store.objects import Store
from capstore.store.tree import Files
from capstore.store.trees.folder import FolderTree

_FIND_MODULES = """import contextlib, importlib.util, sys
series, *names = sys.argv[1:]
if series and series != "%d.%d" % sys.version_info[:2]:
    sys.exit()
for name in names:
    with contextlib.suppress(ImportError):
        print(name if importlib.util.find_spec(name) else "")
"""


class Lack(NamedTuple):
    message: str
    remedy: str


def scripts_of(store: Store, members: list[Member]) -> list[tuple[Member, Files]]:
    """The skills that have more than one file, each with the files that it may run."""
    scripts = []
    for member in members:
        folder = store.path(member["path"])
        if member["kind"] == "skill" and len(disk.names_in(folder)) > 1:
            scripts.append((member, files_it_may_run(FolderTree(folder, Limits(), is_object=True))))
    return scripts


def missing_imports(
    store: Store, farm: str, members: list[Member], scripts: list[tuple[Member, Files]], *, is_for_image: bool = False
) -> list[Lack]:
    """For the scripts of some of a farm's skills. An image has none of this machine's packages, and other programs."""
    imports, lacks = {}, list[Lack]()
    for skill, files in scripts:
        imports[skill["name"]] = python_imports(files), node_imports(files)
        if not is_for_image:
            lacks += _lacking_programs(store, farm, skill, interpreters(files))
    modules = {module for of_python, _ in imports.values() for module in of_python}
    provided, node_folders = _locked_modules(store, members, modules), _locked_node_folders(store, members)
    if not is_for_image:
        provided |= _unlocked_modules(store, farm, members, modules - provided)
        node_folders += filter(None, os.environ.get("NODE_PATH", "").split(os.pathsep))
    for skill, _ in scripts:
        of_python, of_node = imports[skill["name"]]
        lacking = of_python - provided
        if lacking:
            lacking -= _modules_beside(store, skill)
        packages = {module: f"pypi:{likely_distribution(module)}" for module in sorted(lacking)}
        packages |= {
            name: f"npm:{name}" for name in sorted(of_node) if not _node_finds(store, node_folders, skill, name)
        }
        if packages:
            words = [word for package in dict.fromkeys(packages.values()) for word in ("--with", package)]
            line = shlex.join(["capstore", "add", skill.get("part_of", skill["name"]), *words])
            message = f"the scripts of `{skill['name']}` import {', '.join(packages)}, which nothing provides"
            lacks.append(Lack(message, f"check that these are the packages that it means, then run `{line}`"))
    return lacks


def _modules_beside(store: Store, skill: Member) -> set[str]:
    """Those in its plugin, or in the other folders that it refers to. A script may put them on its own path."""
    if not skill["hash"]:
        return set()
    return own_modules(FolderTree(store.path(skill["objects"][0]), Limits(), is_object=True).under(""))


def _shared(members: list[Member]) -> list[Member]:
    """The supports that hold skills' packages."""
    return [member for member in members if "supply" in member and member["name"].startswith("skills.")]


def _locked_modules(store: Store, members: list[Member], modules: Collection[str]) -> set[str]:
    sites = [store.path(site) for member in _shared(members) for site in member["supply"].get("sites", ())]
    return {module for module in modules if any(_has_module(site, module) for site in sites)}


def _unlocked_modules(store: Store, farm: str, members: list[Member], modules: Collection[str]) -> set[str]:
    """Those of the modules that the agent's Python has from the machine. A pinned one has none."""
    if not modules or os.path.isdir(store.path(f"{farm}/{AGENT_SHELL}/python-runtime")):
        return set()
    series = next((member["supply"]["series"] for member in _shared(members) if "series" in member["supply"]), "")
    return _machines_modules(modules, series)


def _machines_modules(modules: Collection[str], series: str) -> set[str]:
    """With a `series`, they are for the skills' Python. That takes none from another version, nor capstore's own."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if series and sys.prefix != sys.base_prefix:
        folders = [folder for folder in folders if os.path.dirname(folder) != sys.prefix]
    python = shutil.which("python3", path=os.pathsep.join(folders))
    if python is None:
        return set()
    try:
        command = [python, "-B", "-c", _FIND_MODULES, series, *modules]
        found = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, cwd="/")
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return set(found.stdout.decode(errors="replace").split())


def _has_module(site: str, module: str) -> bool:
    *folders, last = module.split(".")
    return any(name.partition(".")[0] == last for name in disk.names_in(os.path.join(site, *folders)))


def _lacking_programs(store: Store, farm: str, skill: Member, programs: set[str]) -> Iterator[Lack]:
    folders = [store.path(f"{farm}/{folder}") for folder in ("bin", f"{AGENT_SHELL}/bin", f"{AGENT_SHELL}/python")]
    for program in sorted(programs):
        if not find_program(program) and not any(os.path.exists(f"{folder}/{program}") for folder in folders):
            line = shlex.join(["capstore", "add", skill.get("part_of", skill["name"]), "--with", f"conda:{program}"])
            yield Lack(f"a script of `{skill['name']}` runs with {program}, which nothing provides", f"run `{line}`")


def _locked_node_folders(store: Store, members: list[Member]) -> list[str]:
    tops = [member["supply"]["modules"] for member in _shared(members) if "modules" in member["supply"]]
    return [store.path(f"{top}/node_modules") for top in tops]


def _node_finds(store: Store, shared_folders: list[str], skill: Member, name: str) -> bool:
    own = [store.path(f"{top}/node_modules") for top in (skill["path"], f"{skill['path']}/scripts")]
    return any(os.path.exists(f"{folder}/{name}") for folder in (*shared_folders, *own))
