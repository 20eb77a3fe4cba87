"""Reading rules in any host's dialect, and finding those that a source holds."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from capstore.resolver.capabilities.finder import Found
from capstore.resolver.capabilities.frontmatter import read_document
from capstore.schemas.errors import BadInput
from capstore.schemas.names import slug
from capstore.schemas.rule import SUFFIXES, Rule, is_rule_file
from capstore.schemas.text import decode, split_bom
from capstore.schemas.traits import Traits
from capstore.store.tree import File, Tree, follow, join

RULE_FOLDERS = ("rules", ".claude/rules", ".cursor/rules", ".github/instructions")
RULE_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md")
_NO_RULES = ("readme", "changelog", "license", "contributing", "code_of_conduct", "security")
_OTHER_SORTS = {
    "command": ({"argument-hint", "allowed-tools"}, r"(^|/)commands/|\.prompt\.md$"),
    "subagent": ({"tools", "model"}, r"(^|/)agents/|\.(agent|chatmode)\.md$"),
}
_EVERY_FILE = {"**", "**/*", "*"}
_CODE = r"(?ms:^[ \t]*```.*?^[ \t]*```)|`[^`\n]*`"
_IMPORT = re.compile(rf"{_CODE}|(?<!\S)@(?P<path>[\w./~][^\s`]*?)(?=[.,;:!?)]*(?:\s|\Z))")
_LINK = re.compile(rf"{_CODE}|\]\((?P<path>[^\s():#]+)(?:#\S*)?\)")


def read_rule(tree: Tree, path: str) -> Rule:
    """A rule, with the text of the files that it imports.

    Any other `@word` is put in backticks. A host would take it for a file of the project, and read or drop it.
    """
    rule = _read_one(tree, path)
    bodies = [rule.body, *(_read_one(tree, imported).body for imported in imports_of(tree, path))]
    if len(bodies) > 1 and _is_only_imports(rule.body):
        del bodies[0]
    return rule._replace(body="\n\n".join(_IMPORT.sub(_as_code, body).strip("\n") for body in bodies) + "\n")


def imports_of(tree: Tree, path: str) -> list[str]:
    """The files of the tree that a rule imports with `@path`, and those that they import."""
    files = [path]
    for importer in files:  # It grows as imports are found.
        for target in _mentioned(tree, importer, _IMPORT):
            if target not in files and not os.path.basename(target).startswith("."):
                files.append(target)
    return files[1:]


def links_of(tree: Tree, path: str) -> list[str]:
    """The other files of the tree that a rule has Markdown links to."""
    return sorted(set(_mentioned(tree, path, _LINK)) - {path, *imports_of(tree, path)})


def find_rules(tree: Tree, top: str, default_name: str) -> list[Found]:
    """Every rule in the usual places below `top` or, if there is none, every Markdown file there. Each text once."""
    names: dict[str, str] = {}
    for place in RULE_FOLDERS:
        names |= _files_in(tree, _in_any_case(tree, top, place))
    for place in RULE_FILES:
        names[_in_any_case(tree, top, place)] = f"{default_name}-{_stem(os.path.basename(place))}"
    rules = _rules_among(tree, names)
    return _distinct(tree, rules or _rules_among(tree, _files_in(tree, top)))


def rule_at(tree: Tree, path: str, default_name: str) -> Found:
    """One file as a rule."""
    name = _stem(os.path.basename(path))
    if os.path.basename(path).lower() in map(str.lower, RULE_FILES):
        name = f"{default_name}-{name}"
    found = _found(tree, path, name)
    if not found.error and (sort := _other_sort(tree, path)):
        warning = (
            f"{path} looks like a {sort}, but one file is added as a rule, which the model always gets;"
            f" for a {sort}, add a plugin that has it"
        )
        found = replace(found, warnings=(*found.warnings, warning))
    return found


def _other_sort(tree: Tree, path: str) -> str | None:
    """What a file seems to be by its front matter, folder or suffix, if that is not a rule."""
    fields = read_document(_regular_file(tree, path), path).fields
    for sort, (keys, place) in _OTHER_SORTS.items():
        if fields.keys() & keys or re.search(place, path):
            return sort
    return None


def _rules_among(tree: Tree, names: dict[str, str]) -> list[Found]:
    tree.preload(filter(tree.get, names))
    rules = []
    for path, name in names.items():
        target = follow(tree.get, path)
        if target and (file := tree.get(target)) and file.is_regular:
            rules.append(_found(tree, target, name))
    return rules


def _found(tree: Tree, path: str, name: str) -> Found:
    folder, file = os.path.split(path)
    found = Found(folder, slug(name) or "rule", Traits(kind="rule"), file=file)
    try:
        rule = read_rule(tree, path)
    except BadInput as error:
        return replace(found, error=error)
    if not rule.body.strip():
        return replace(found, error=BadInput(f"{path} has no text", hint="write the rule below its front matter"))
    if links := links_of(tree, path):
        warning = f"{path} links to files of its source, which hosts will not find: {', '.join(links)}"
        found = replace(found, warnings=(warning,))
    return replace(found, description=rule.description or rule.body.strip().partition("\n")[0].lstrip("# "))


def _distinct(tree: Tree, rules: list[Found]) -> list[Found]:
    """The rules without the copies that a repository keeps for each host, and under distinct names."""
    texts: set[str] = set()
    named: dict[str, Found] = {}
    for found in rules:
        if not found.error:
            text = " ".join(read_rule(tree, found.path).body.split())
            if text in texts:
                continue
            texts.add(text)
        name = found.name
        if name in named:
            name = slug(found.path)
        named[name] = replace(found, name=name)
    imported = {path for found in named.values() if not found.error for path in imports_of(tree, found.path)}
    importers = [found for found in named.values() if found.path not in imported]
    kept = [found for found in named.values() if found in importers or not _is_imported(tree, found, importers)]
    return sorted(kept, key=lambda found: found.name)


def _is_imported(tree: Tree, rule: Found, importers: list[Found]) -> bool:
    return any(not other.error and rule.path in imports_of(tree, other.path) for other in importers)


def _files_in(tree: Tree, folder: str) -> dict[str, str]:
    """The rule files below a folder, each with its name."""
    files = {}
    real = follow(tree.get, folder)
    if real is None:
        return {}
    for path in sorted(tree.under(real)):
        inner = os.path.relpath(path, real or ".")
        is_about_the_source = _stem(inner).lower() in _NO_RULES and (not real or inner.lower().startswith("readme"))
        if is_rule_file(inner) and not is_about_the_source and not inner.startswith("."):
            files[path] = _stem(inner)
    return files


def _in_any_case(tree: Tree, top: str, place: str) -> str:
    path = top
    for step in place.split("/"):
        spellings = sorted(name for name in tree.children(path) if name.lower() == step.lower())
        if spellings and step not in spellings:
            step = spellings[0]
        path = join(path, step)
    return path


def _stem(name: str) -> str:
    for suffix in SUFFIXES:
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return name


def _read_one(tree: Tree, path: str) -> Rule:
    file = _regular_file(tree, path)
    document = read_document(file, path)
    if not document.fields:  # Two horizontal rules are no front matter.
        text = re.sub(r"\r\n?", "\n", split_bom(decode(file.read(), path))[1])
        return Rule(re.sub(r"\A\s*---\s*\n---[ \t]*\n", "", text))
    fields = {key.lower(): value for key, value in document.fields.items()}
    always = str(fields.get("alwaysapply")).lower()
    paths = _globs(fields.get("paths") or fields.get("globs") or fields.get("applyto"))
    if always == "true" or _EVERY_FILE.intersection(paths):
        return Rule(document.body, document.text("description"))
    return Rule(document.body, document.text("description"), paths, is_on_request=always == "false" and not paths)


def _globs(stated: Any) -> tuple[str, ...]:
    """A list of globs, or text that has commas between them. A comma inside braces belongs to its glob."""
    if isinstance(stated, list):
        stated = ",".join(map(str, stated))
    text = str(stated or "").strip()
    if text.startswith("[") and text.endswith("]"):  # A list that is no valid YAML, as `[*.ts]` is not.
        text = text[1:-1]
    elif text.startswith("- "):
        text = re.sub(r"(^| )- ", ",", text)
    globs = [" ".join(glob.split()).strip("\"'") for glob in re.findall(r"(?:\{[^}]*\}|[^,])+", text)]
    return tuple(glob for glob in globs if glob)


def _mentioned(tree: Tree, path: str, pattern: re.Pattern[str]) -> Iterator[str]:
    for mention in pattern.finditer(_read_one(tree, path).body):
        if mention["path"] and not mention["path"].startswith("/"):
            target = follow(tree.get, f"{os.path.dirname(path)}/{mention['path']}")
            if target and (file := tree.get(target)) and file.is_regular:
                yield target


def _is_only_imports(body: str) -> bool:
    return all(word.startswith("@") for word in body.split())


def _as_code(mention: re.Match[str]) -> str:
    if mention["path"]:
        return f"`{mention[0]}`"
    return mention[0]


def _regular_file(tree: Tree, path: str) -> File:
    file = tree.get(follow(tree.get, path) or path)
    if file is None or not file.is_regular:
        raise BadInput(f"there is no file {path}", hint="correct the rule's `path` and `file`", code="nothing-there")
    return file
