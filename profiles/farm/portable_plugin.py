"""A native plugin for the hosts that take only its parts: its texts, with their references still true there."""

import os
import re
from collections import Counter

from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_parts import NativePart
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.tree import join

_QUALIFIED = re.compile(r"(?<![\w.-])[\w.-]+::?[\w:-]*\w|mcp__plugin_[\w-]+?__")
_DEFAULT = r":?-(?:[^{}\n]|\{[^{}\n]*\})*"
_VARIABLE = rf"\$(?:\{{CLAUDE_PLUGIN_ROOT(?:{_DEFAULT})?\}}|CLAUDE_PLUGIN_ROOT\b)"
_ROOT = re.compile(rf"(cd |=|\"|:-|){_VARIABLE}(?=\}}*(\"?/[\w.@+-]+)?)")


def references_to(parts: list[NativePart]) -> dict[str, str]:
    """Other hosts' words for those with which Claude names these parts."""
    references = {}
    for part in parts:
        if part.kind == "mcp-server":
            references["mcp__" + re.sub(r"[^\w-]", "_", part.native_name) + "__"] = f"mcp__{part.name}__"
        elif part.kind not in ("hook", "rule"):
            references[part.native_name] = part.shown_name
    return references


def portable_changes(
    plugin: NativePlugin, parts: list[NativePart], references: dict[str, str], shared: str
) -> dict[str, bytes | None]:
    """The Markdown files that differ. `references` are to all plugins' parts, and `shared` is this one's folder."""
    renamed = _renamed(parts)
    # Looking for a plain word first spares most texts the patterns, which are a hundred times slower.
    starts = {"mcp__plugin_", *(f"{name.partition(':')[0]}:" for name in references if ":" in name)}
    changes: dict[str, bytes | None] = {}
    for path, file in plugin.tree.under(plugin.folder).items():
        if not file.is_regular or not path.lower().endswith(plugin.TEXTS) or file.size > MANIFEST_LIMIT:
            continue
        old = file.read().decode(errors="surrogateescape")
        text = plugin.translated(path, old)
        for own, pattern, name in renamed:
            if own in text:
                text = pattern.sub(name, text)
        if any(start in text for start in starts):
            text = _QUALIFIED.sub(lambda found: references.get(found[0].replace("::", ":"), found[0]), text)
        if "CLAUDE_PLUGIN_ROOT" in text:
            text = _with_root(text, plugin, shared)
        if os.path.basename(path) == SKILL_FILE:
            text = text.replace("${CLAUDE_SKILL_DIR}", join(shared, os.path.dirname(path)[len(plugin.folder) :]))
        if text != old:
            changes[path] = text.encode(errors="surrogateescape")
    return changes


def _renamed(parts: list[NativePart]) -> list[tuple[str, re.Pattern[str], str]]:
    """For each part that hosts know by another name: its own, a pattern for plain mentions of that, and the other.

    A name without a hyphen is a common word too, so it counts only as a command in backticks.
    """
    own_names = [
        (part.native_name.rpartition(":")[2], part) for part in parts if part.kind not in ("hook", "mcp-server", "rule")
    ]
    claims = Counter(own for own, _ in own_names)
    renamed = []
    for own, part in own_names:
        if own == part.shown_name or claims[own] > 1:
            continue
        pattern = rf"(?<=`/){re.escape(own)}(?=[` ])"
        if "-" in own:
            pattern = rf"(?:(?<=[`\"*])|(?<=[\s`]/)){re.escape(own)}(?![\w/:-]|\.\w)"
        renamed.append((own, re.compile(pattern), part.shown_name))
    return renamed


def _with_root(text: str, plugin: NativePlugin, shared: str) -> str:
    """The text with the plugin's root filled in where it is used. Mere talk of the variable stays."""

    def filled(mention: re.Match[str]) -> str:
        before, first_step = mention[1], (mention[2] or "").lstrip('"/').rstrip(".")
        if first_step in plugin.tree.children(plugin.folder) or (before and not first_step):
            return before + shared
        return mention[0]

    return _ROOT.sub(filled, text)
