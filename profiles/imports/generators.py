"""The folders from which rulesync and ruler write hosts' files. Their contents stay there, and are used in place."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

from capstore.profiles.configs import formats
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.dialect import CannotKeep
from capstore.profiles.imports.from_source import open_source
from capstore.profiles.imports.imported import Imported
from capstore.profiles.wiring.detection import Detector
from capstore.resolver.capabilities.finder import find
from capstore.resolver.capabilities.frontmatter import read_document
from capstore.resolver.capabilities.rules import RULE_FILES, rule_at
from capstore.resolver.requests.locate import locate
from capstore.schemas.manifest import Request
from capstore.schemas.places import is_within
from capstore.schemas.rule import is_rule_file
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.sources.protocol import Opened
from capstore.store.tree import join


class Generator(NamedTuple):
    name: str
    server_files: tuple[str, ...]
    """The one that wins comes last."""
    other_folders: tuple[str, ...]
    """Those whose Markdown files are no rules."""
    targets: tuple[str, str]
    """The file, from its folder, and the key that list the hosts which it writes for."""


GENERATORS = {
    ".rulesync": Generator(
        "rulesync",
        (".mcp.json", "mcp.json", "mcp.jsonc"),
        ("skills", "commands", "subagents"),
        ("../rulesync.jsonc", "targets"),
    ),
    ".ruler": Generator("ruler", ("mcp.json", "ruler.toml"), ("skills", "agents"), ("ruler.toml", "default_agents")),
}


def is_generator_folder(path: str) -> bool:
    return os.path.basename(os.path.normpath(path)) in GENERATORS and os.path.isdir(path)


def read_generator_folder(imported: Imported, path: str) -> None:
    imported.replaces_files = True
    generator = GENERATORS[os.path.basename(os.path.normpath(path))]
    source = locate(imported.pinner.fetcher, os.path.abspath(path)).request
    opened = open_source(imported, source, None, path)
    tree, top = opened.tree, opened.folder
    for found in find(tree, join(top, "skills"), "skill"):
        with imported.entry(found.name, path):
            if found.error:
                raise found.error
            imported.want(found.name, replace(source, path=opened.path_of(source, found.folder)), path)
    left = set()
    for file in sorted(tree.under(top)):
        inner = os.path.relpath(file, top or ".")
        if is_rule_file(inner) and not any(is_within(inner, folder) for folder in generator.other_folders):
            _take_rule(imported, source, opened, file, path, generator)
        elif not is_within(inner, "skills") and inner not in generator.server_files:
            left.add(inner.partition("/")[0])
    left.update(_take_servers(imported, path, generator))
    imported.hosts += _hosts(imported, path, generator)
    if left:
        imported.left_out(path, f"{', '.join(sorted(left))}; what {generator.name} has made of that stays as it is")


def _hosts(imported: Imported, folder: str, generator: Generator) -> list[str]:
    """The hosts that it writes for, or else those that are detected. Its names for them have ours at one end."""
    file, key = generator.targets
    path = os.path.normpath(os.path.join(folder, file))
    targets = set(formats.parse(formats.named_by(path), read_text(path), path).get(key) or ()) - {"*"}
    hosts = {one: name for one in targets for name in HOSTS if one.startswith(name) or one.endswith(name)}
    if unknown := sorted(targets - hosts.keys()):
        imported.left_out(path, f"the hosts {', '.join(unknown)}, which capstore does not know")
    return sorted(hosts.values()) or Detector(imported.project).hosts()


def _take_rule(
    imported: Imported, source: Request, opened: Opened, file: str, where: str, generator: Generator
) -> None:
    found = rule_at(opened.tree, file, generator.name)
    with imported.entry(found.name, where):
        if found.error:
            raise found.error
        content = opened.tree.get(file)
        assert content
        document = read_document(content, file)
        _check_is_for_all(document.fields)
        imported.want(found.name, replace(source, path=opened.path_of(source, found.folder), file=found.file), where)
        for copy in _files_with(imported, document.body, os.path.basename(file)):
            imported.project.events.warn(
                f"{copy} has rules that {generator.name} wrote there, so a host that reads it gets those twice:"
                " delete them there"
            )


def _check_is_for_all(fields: dict[str, Any]) -> None:
    if fields.get("localRoot") is True:
        raise CannotKeep("it is for one person; `capstore add --local` takes such a rule")
    if "*" not in (fields.get("targets") or ["*"]):
        raise CannotKeep("its `targets` name only some hosts")


def _files_with(imported: Imported, text: str, file_name: str) -> list[str]:
    """The project's instruction files that hold a rule's text, and the hosts' rules that are named after its file."""
    stem, words = os.path.splitext(file_name)[0], " ".join(text.split())
    names = [*RULE_FILES, *(f"{host.name.upper()}.md" for host in HOSTS.values())]
    for folder in (host.project.rules for host in HOSTS.values() if isinstance(host.project.rules, str)):
        present = disk.names_in(imported.project.path(folder))
        names += [f"{folder}/{name}" for name in present if name.startswith(f"{stem}.")]
    paths = {name: imported.project.path(name) for name in names}
    return [name for name, path in paths.items() if words and words in " ".join((read_text(path) or "").split())]


def _take_servers(imported: Imported, folder: str, generator: Generator) -> list[str]:
    """Returns the keys of the servers that are for one host alone."""
    servers: dict[str, Any] = {}
    for_one_host = []
    for path in (os.path.join(folder, name) for name in generator.server_files):
        data = formats.parse(formats.named_by(path), read_text(path), path)
        servers |= data.get("mcpServers") or data.get("mcp_servers") or {}
        for_one_host += [
            f"agents.{name}.mcp_servers" for name, agent in data.get("agents", {}).items() if "mcp_servers" in agent
        ]
    for name, entry in servers.items():
        with imported.entry(name, folder):
            _check_is_for_all(entry)
            imported.want_server(name, {key: value for key, value in entry.items() if key != "targets"}, folder)
    return for_one_host
