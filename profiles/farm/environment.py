"""Environments: objects of launchers, which give a process or the agent's shell its runtimes and packages.

`python/` has a `python` that imports the packages, and their programs. `node/` has the same for npm's.
`python-runtime` and `node-runtime` lead to the pinned runtimes, and `bin/` has the programs from conda-forge.
"""

import json
import os
import shlex
from collections.abc import Callable, Sequence
from importlib.resources import files as package_files

from capstore.schemas.lock import Pin
from capstore.schemas.names import is_name
from capstore.schemas.places import PATH_FOLDERS
from capstore.schemas.state import Supply
from capstore.store import disk
from capstore.store.facts import PYTHON
from capstore.store.packages.conda_prefix import LAUNCHERS
from capstore.store.packages.protocol import PROGRAMS
from capstore.store.packages.pypi import SITE
from capstore.store.packages.uv_program import calls_of, console_scripts
from capstore.store.scripts import script
from capstore.store.tree import File, Files, join, link, literal, on_disk

OnDisk = Callable[[str], str]
_NODE_HOOKS = ".fall-back.cjs"
_MACHINES_NODE = (
    "IFS=:",
    "for folder in $PATH; do",
    f'    [ -x "$folder/node" ] && [ ! -e "$folder/{_NODE_HOOKS}" ] && node=$folder/node && break',
    "done",
    "unset IFS",
)


def supply_of(pin: Pin, folder: str, path_of: OnDisk) -> Supply:
    """What a pin with packages offers, given the store path of its built folder."""
    if pin.conda:
        supply = Supply(conda=f"{folder}/{LAUNCHERS}")
        if pin.role == "runtime":
            supply["runtime"] = pin.conda.removesuffix("js")
        return supply
    if pin.ecosystem == "npm":
        supply = Supply(bin=_npm_programs(pin, folder, path_of))
        if pin.role:  # A capability's own node_modules lie around its code, where Node finds them by itself.
            supply["modules"] = folder
        return supply
    supply = Supply(sites=[f"{folder}/{SITE}"], series=pin.python or PYTHON)
    if pin.has_tree:
        supply["sites"] += [folder, f"{folder}/src"]
        programs = disk.read_json(path_of(f"{folder}/{PROGRAMS}"))
        supply["entry_points"] = {name: f"{folder}/{path}" for name, path in programs.items() if name != "python"}
    return supply


def environment_files(supplies: Sequence[Supply], path_of: OnDisk, *, is_shell: bool = False) -> Files:
    """An earlier supply wins."""
    files: Files = {}
    for supply in reversed(supplies):
        if "runtime" in supply:
            files[f"{supply['runtime']}-runtime"] = link(f"../{supply['conda']}")
        elif "conda" in supply:
            files |= _links(
                "bin", {name: f"{supply['conda']}/{name}" for name in disk.names_in(path_of(supply["conda"]))}
            )
        files |= _links("node", supply.get("bin", {}))
        if "sites" in supply:
            files |= _python_programs(supply, path_of)
    if for_python := [supply for supply in supplies if "sites" in supply]:
        files |= _python(for_python, is_pinned="python-runtime" in files, is_shell=is_shell)
    if shared := [supply["modules"] for supply in supplies if "modules" in supply]:
        files |= _node(shared, is_pinned="node-runtime" in files)
    return files


def folders_for_path(files: Files) -> list[str]:
    present = {path.partition("/")[0] for path in files}
    return [folder for folders in PATH_FOLDERS.values() for folder in folders if folder in present]


def _links(folder: str, programs: dict[str, str]) -> Files:
    return {f"{folder}/{name}": link(f"../../{path}") for name, path in programs.items()}


def _npm_programs(pin: Pin, folder: str, path_of: OnDisk) -> dict[str, str]:
    """What npm links into node_modules/.bin."""
    programs = {}
    for place, entry in pin.npm_packages.items():
        if place.count("node_modules/") == 1 and isinstance(entry.get("bin"), dict):
            for name, inner in entry["bin"].items():
                path = join(folder, place, str(inner))
                if is_name(name) and path.startswith(f"{folder}/") and os.access(path_of(path), os.X_OK):
                    programs[name] = path
    return programs


def _python_programs(supply: Supply, path_of: OnDisk) -> Files:
    site = supply["sites"][0]
    shipped = [name for name in disk.names_in(path_of(f"{site}/bin")) if name != "python"]
    files = _links("python", {name: f"{site}/bin/{name}" for name in shipped})
    for name in sorted(disk.names_in(path_of(site))):
        stated = path_of(f"{site}/{name}/entry_points.txt")
        if name.endswith(".dist-info") and os.path.isfile(stated):
            for program, call in calls_of(console_scripts(on_disk(stated, os.stat(stated)))).items():
                files[f"entry-points/{program}"] = literal(f"import sys\n{call}\n".encode())
                files[f"python/{program}"] = _run_by_python(f'"$top"/entry-points/{program}')
    for program, path in supply.get("entry_points", {}).items():
        files[f"python/{program}"] = _run_by_python(f'"$objects"/{shlex.quote(path)}')
    return files


def _run_by_python(word: str) -> File:
    return script(f'exec "$top/python/python" {word} "$@"')


def _python(supplies: list[Supply], *, is_pinned: bool, is_shell: bool) -> Files:
    series = supplies[0]["series"]
    interpreter = f"${{CAPSTORE_PYTHON_{series.replace('.', '_')}:-python{series}}}"
    if is_pinned:
        interpreter = "$top/python-runtime/python3"
    launcher = script('export PYTHONPATH="$top/startup${PYTHONPATH:+:$PYTHONPATH}"', f'exec "{interpreter}" "$@"')
    settings = {"sites": [site for supply in supplies for site in supply["sites"]], "is_shell": is_shell}
    startup = _template("sitecustomize.py.txt").replace("SETTINGS", repr(settings))
    if is_shell and not is_pinned:
        startup += _template("machines-packages.py.txt")
    return {
        "python/python": launcher,
        "python/python3": launcher,
        "startup/sitecustomize.py": literal(startup.encode()),
    }


def _node(folders: list[str], *, is_pinned: bool) -> Files:
    find_node: Sequence[str] = _MACHINES_NODE
    if is_pinned:
        find_node = ["node=$top/node-runtime/node"]
    launcher = script(*find_node, f'exec "${{node:?is not installed}}" --require "$top/node/{_NODE_HOOKS}" "$@"')
    hooks = _template("fall-back.js").replace("FOLDERS", json.dumps(folders))
    return {"node/node": launcher, f"node/{_NODE_HOOKS}": literal(hooks.encode())}


def _template(name: str) -> str:
    return package_files("capstore.profiles.farm").joinpath(name).read_text(encoding="utf-8")
