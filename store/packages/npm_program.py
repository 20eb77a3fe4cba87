"""Running `npm`. It resolves and downloads, so the user's registry, proxy and credentials apply."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from capstore.schemas.errors import BadInput, FetchFailed, Mismatch
from capstore.store import disk
from capstore.store.packages.package_json import node_range, not_from_registry
from capstore.store.packages.protocol import Workspace
from capstore.store.programs import last_words, run
from capstore.store.tree import Files, walk
from capstore.store.versions import satisfies
from capstore.store.writing import write_tree

Packages = dict[str, dict[str, Any]]
"""The entries of a package-lock.json, by their place in node_modules."""
# What decides the tree. `resolved`, which holds a registry's address, is not among them.
_KEPT = (
    "name", "version", "integrity", "dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta",
    "bundleDependencies", "inBundle", "optional", "peer", "os", "cpu", "libc", "bin", "hasInstallScript", "dev",
    "devOptional",
)  # fmt: skip
_PLACE = re.compile(r"(/node_modules/(@[\w.~-]+/)?[\w~-][\w.~-]*)+")
# With `--git`, no dependency can make npm clone a repository and run its `prepare` script.
_FLAGS = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--git=false", "--global=false")
_SHAPE = ("--install-strategy=hoisted", "--include=optional", "--include=peer", "--legacy-peer-deps=false")
_ANY_REGISTRY = "registry.invalid"
"""npm is told to put the user's registry in its place."""
_REGISTRY_SAYS_NO = re.compile(rb"ETARGET|\bcode (E4\d\d|EALLOW\w+|ENOTCACHED)\b|" + _ANY_REGISTRY.encode())


class _NotServed(FetchFailed):
    """A release is not where npm looked for it. npm's cache may also be older than the lock."""


def resolve(
    workspace: Workspace, root: dict[str, Any], origin: str, own_lock: bytes | None, before: str | None
) -> tuple[Packages, dict[str, str | None]]:
    """The closure of a package.json, for all platforms, and the versions of Node that its dependencies run on."""
    folder = workspace.folder
    disk.write_json(f"{folder}/package.json", root)
    if own_lock:
        disk.write(f"{folder}/package-lock.json", own_lock)
    only_lock = ("--package-lock-only", "--package-lock", "--lockfile-version=3", "--omit-lockfile-registry-resolved")
    arguments = [*only_lock, "--ignore-scripts", "--prefer-online"]  # npm's cache may not know the newest release.
    if before:
        arguments.append(f"--before={before}")
    _npm(workspace, origin, "install", *arguments)
    entries = disk.read_json(f"{folder}/package-lock.json")["packages"]
    if _is_unsettled(entries):
        _npm(workspace, origin, "install", *arguments)
        entries = disk.read_json(f"{folder}/package-lock.json")["packages"]
    packages = {}
    for place, entry in sorted(entries.items()):
        if not place:  # The entry of our own package.json.
            continue
        if own_lock and "version" in entry and not entry.keys() & {"resolved", "integrity", "inBundle"}:
            release = f"{entry.get('name') or name_at(place)}@{entry['version']}"  # Some locks leave out digests.
            entry["integrity"] = _npm(workspace, origin, "view", "--", release, "dist.integrity").decode().strip()
        if "resolved" in entry or not (entry.get("integrity") or entry.get("inBundle")):
            raise not_from_registry(origin, name_at(place))
        packages[place] = {key: entry[key] for key in _KEPT if key in entry}
    if absent := sorted({name for place in packages for name in _absent_optionals(packages, place)}):
        workspace.events.warn(
            f"the registry lacks optional packages of {origin}, so a platform that needs one will not get it:"
            f" {', '.join(absent)}"
        )
    return packages, {name: node_range(entries.get(f"node_modules/{name}", {})) for name in root["dependencies"]}


def _absent_optionals(packages: Packages, place: str) -> set[str]:
    """The optional dependencies of one entry that npm has passed over, since it could not get them."""
    steps = place.split("/node_modules/")
    folders = ["", *("/node_modules/".join(steps[:length]) + "/" for length in range(1, len(steps) + 1))]
    wanted = packages[place].get("optionalDependencies", {})
    return {name for name in wanted if not any(f"{folder}node_modules/{name}" in packages for folder in folders)}


def _without_absent_optionals(packages: Packages) -> Packages:
    """`npm ci` refuses a lock that names those, although `npm install` wrote it."""
    whole = dict(packages)
    for place, entry in packages.items():
        if absent := _absent_optionals(packages, place):
            whole[place] = entry | {
                section: {name: wanted for name, wanted in entry.get(section, {}).items() if name not in absent}
                for section in ("dependencies", "optionalDependencies")
            }
    return whole


def _is_unsettled(entries: Packages) -> bool:
    """Whether a peer has another version at the top. npm can then write a lock that `npm ci` refuses, and that only
    a second run puts right."""
    for entry in entries.values():
        for name, wanted in entry.get("peerDependencies", {}).items():
            peer = entries.get(f"node_modules/{name}")
            if peer and (peer.get("extraneous") or not satisfies(peer.get("version"), wanted)):
                return True
    return False


def engines_of_releases(workspace: Workspace, requirement: str, origin: str) -> dict[str, str | None]:
    """The releases in a range, each with the versions of Node that it runs on."""
    said = json.loads(
        _npm(workspace, origin, "view", "--json", "--", requirement, "version", "name", "engines") or "[]"
    )
    if isinstance(said, dict):
        said = [said]
    return {release["version"]: node_range(release) for release in said}


def package_lock(root: dict[str, Any], packages: Packages) -> dict[str, Any]:
    return {"lockfileVersion": 3, "packages": {"": root, **packages}}


def install(
    workspace: Workspace, root: dict[str, Any], packages: Packages, scripts: Sequence[str], origin: str
) -> Files:
    """node_modules, exactly as locked. Only the install scripts of the packages in `scripts` run."""
    _install(workspace, root, packages, scripts, origin, "--omit=dev")
    # The hidden lock can hold registry addresses, and `.bin` differs between versions of npm.
    return dict(
        walk(
            f"{workspace.folder}/node_modules",
            lambda path, _: path.endswith(("node_modules/.bin", "node_modules/.package-lock.json")),
            "node_modules/",
        )
    )


def build(
    workspace: Workspace,
    root: dict[str, Any],
    packages: Packages,
    scripts: Sequence[str],
    origin: str,
    own: Files,
    script: str,
) -> Files:
    """A package's own files once its `script` has run, with the node_modules that it needs from then on."""
    _install(workspace, root, packages, scripts, origin, "--include=dev")
    source = f"{workspace.folder}/source"
    write_tree(
        {path: file for path, file in own.items() if not path.startswith("node_modules/")}, source, writable=True
    )
    os.rename(f"{workspace.folder}/node_modules", f"{source}/node_modules")
    result = run(["npm", "run", "--ignore-scripts=false", script], cwd=source, extra=workspace.variables)
    if result.returncode:
        result.stderr = result.stdout + result.stderr  # tsc reports on stdout.
        raise FetchFailed(
            f"the `{script}` script of {origin} failed", details=last_words(result, 12), hint="use a published package"
        )
    built = dict(walk(source, lambda path, name: path == "node_modules" or name == ".git"))
    return built | install(workspace, root, packages, scripts, origin)


def name_at(place: str) -> str:
    return place.rpartition("node_modules/")[2]


def with_scripts(packages: Packages) -> set[str]:
    return {name_at(place) for place, entry in packages.items() if entry.get("hasInstallScript")}


def _install(
    workspace: Workspace, root: dict[str, Any], packages: Packages, scripts: Sequence[str], origin: str, extent: str
) -> None:
    for place, entry in packages.items():
        if (
            not _PLACE.fullmatch(f"/{place}")
            or entry.keys() - set(_KEPT)
            or not (entry.get("integrity") or entry.get("inBundle"))
        ):
            raise BadInput(f"the lock's entry {place} for {origin} is not valid", hint="restore the lock from git")
    folder, packages = workspace.folder, _without_absent_optionals(packages)
    disk.write_json(f"{folder}/package.json", root | {"allowScripts": dict.fromkeys(scripts, True)})
    exact = ("ci", "--ignore-scripts", "--package-lock", "--bin-links", extent)
    disk.write_json(f"{folder}/package-lock.json", package_lock(root, _with_usual_addresses(packages)))
    try:
        _npm(workspace, origin, *exact, "--prefer-offline", f"--replace-registry-host={_ANY_REGISTRY}")
    except (_NotServed, Mismatch):  # The registry may keep its tarballs elsewhere, so let npm ask it where.
        disk.write_json(f"{folder}/package-lock.json", package_lock(root, packages))
        _npm(workspace, origin, *exact, "--no-prefer-offline", "--prefer-online")
    if scripts:
        _npm(workspace, origin, "rebuild", "--ignore-scripts=false", "--", *scripts)
    os.makedirs(f"{folder}/node_modules", exist_ok=True)


def _with_usual_addresses(packages: Packages) -> Packages:
    """The entries with the usual place of their tarballs, which spares npm each package's list of all releases.

    A scope may have a registry of its own, and npm skips an optional package that it cannot get. Those get none.
    """
    addressed = dict(packages)
    for place, entry in packages.items():
        name, version = str(entry.get("name") or name_at(place)), str(entry.get("version"))
        is_plain = re.fullmatch(r"\w[\w.-]*", name) and re.fullmatch(r"\d[\w.-]*", version)
        if is_plain and not entry.keys() & {"inBundle", "optional", "devOptional"}:
            addressed[place] = entry | {"resolved": f"https://{_ANY_REGISTRY}/{name}/-/{name}-{version}.tgz"}
    return addressed


def _npm(workspace: Workspace, origin: str, verb: str, *arguments: str) -> bytes:
    certificates = {"NODE_USE_SYSTEM_CA": os.environ.get("NODE_USE_SYSTEM_CA", "1")}  # From Node 22.19 on.
    command = ["npm", verb, f"--prefix={workspace.folder}", *_FLAGS, *_SHAPE, *arguments]
    result = run(command, cwd=workspace.folder, extra=certificates | workspace.variables)
    if result.returncode:
        cause = [
            line.removeprefix("npm error").strip() for line in last_words(result, 400) if "A complete log" not in line
        ]
        if b"EINTEGRITY" in result.stderr:
            raise Mismatch(
                f"a package of {origin} does not have its locked digest", details=cause[:6], hint="check your registry"
            )
        details = [line for line in cause if line][:8]
        failure = _NotServed if _REGISTRY_SAYS_NO.search(result.stderr) else FetchFailed
        raise failure(
            f"npm could not install {origin}", details=details, hint="check the name, the range and your registry"
        )
    return result.stdout
