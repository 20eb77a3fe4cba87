"""Choosing among the capabilities of one repository, archive or folder."""

import os
import shlex
from collections.abc import Collection
from dataclasses import replace

from capstore.resolver.capabilities.finder import Found, find, marker
from capstore.resolver.capabilities.formats.apm import PARTS, part_in_file
from capstore.resolver.capabilities.formats.table import FORMATS, formats_of, read_plugin
from capstore.resolver.capabilities.marketplaces import (
    folder_of,
    listed_elsewhere_for_other_tools,
    listed_keys_for,
    listings_in,
)
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_finder import plugin_around
from capstore.resolver.capabilities.plugin_parts import as_typed
from capstore.resolver.capabilities.plugins import BARE_PLUGIN, has_more_than_skills, is_plugin
from capstore.resolver.capabilities.published import repackaged
from capstore.resolver.capabilities.references import outside_references
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.requests.choice import Choice
from capstore.resolver.requests.offer import Offer
from capstore.schemas.errors import BadInput
from capstore.schemas.manifest import Request
from capstore.schemas.names import slug, suggest
from capstore.schemas.places import SKILL_FILE, is_within
from capstore.schemas.source import check_source
from capstore.schemas.text import count
from capstore.schemas.traits import Traits
from capstore.store.sources.fetcher import Fetcher
from capstore.store.sources.spelling import Spelling, default_name
from capstore.store.tree import join

_MOST_NAMES = 8
_WHAT_COUNTS = {
    "capability": "a capability is a folder with a SKILL.md or capability.yaml; name one under tests by its path,"
    " and add bare programs with --kind tool",
    "hook": "a hook is a folder with a hooks.json or hooks/hooks.json; copy a settings.json's `hooks` into one",
    "rule": "a rule is a .md or .mdc file; name one by its path",
}


class Picker:
    def __init__(self, pinner: Pinner, spelling: Spelling, choice: Choice, present: Collection[Request]) -> None:
        """`present` are the entries that the profile has."""
        self._pinner, self._fetcher, self._events = pinner, pinner.fetcher, pinner.events
        self._choice, self._present = choice, present
        self._request, self._only = spelling.request, list(choice.only)
        if spelling.skill_or_ref:
            self._read_as_skill_or_ref(spelling.skill_or_ref)
        self._opened = self._fetcher.open(self._request)
        location = self._request.location
        if self._request.is_folder:
            location = self._fetcher.local(location)
        self._default_name = default_name(location)
        self.offer = Offer(self._opened, self._request.file, choice.kind, self._default_name)

    def entries(self) -> list[tuple[str, Request]]:
        """The manifest's entries for what is chosen, with their names."""
        tree, folder, choice = self._opened.tree, self._opened.folder, self._choice
        if self._is_bare_folder():
            name = slug(folder.rpartition("/")[2] or self._default_name)
            return [(name, replace(self._request, kind=choice.kind, editable=choice.editable))]
        picked = self._picked()
        if self._request.git:
            tree.preload(path for found in picked for path in tree.under(found.path))
        for found in picked:
            if found.error:
                raise found.error
            if found.traits.plugin is None:
                self._pinner.remember(tree, found)
            else:
                self._note_other_formats(found)
            if found.own_name and found.own_name != found.name and not choice.name:
                place = found.folder or "the one at the top"
                self._events.note(f"several capabilities are called `{found.own_name}`: {place} is `{found.name}`")
        self._note_richer_plugins(picked)
        return [(found.name, self._entry(found)) for found in picked]

    def _is_bare_folder(self) -> bool:
        """Whether the source declares nothing, so that the typed kind says what it is."""
        kind, found = self._choice.kind, [*self.offer.plugins, *self.offer.singles]
        if kind in (None, "skill", "rule", "hook") or not self._opened.tree.children(self._opened.folder):
            return False
        if kind == "mcp-server":
            return not any(one.error or one.traits.kind == kind for one in found)
        return not found

    def _picked(self) -> list[Found]:
        request, opened = self._request, self._opened
        whole = self.offer.whole_plugins(takes_all=self._choice.all)
        if self._choice.kind is None:
            whole = [plugin for plugin in whole if not self._is_present_as_skills(plugin)]
        candidates = self.offer.candidates(whole)
        if not candidates:
            raise self._nothing_to_add()
        if self._only:
            return [found for name in self._only if (found := self.offer.named(name))]
        if self._choice.all:
            return self._published(candidates)
        if len(candidates) == 1 or (request.path and not request.is_folder and marker(opened.tree, opened.folder)):
            return [min(candidates, key=lambda found: len(found.folder))]
        return self._ask(candidates)

    def _is_present_as_skills(self, plugin: Found) -> bool:
        """Whether the profile has plain skills of a plugin that the first release offered only as those."""
        if is_plugin(self._opened.tree, plugin.folder) and has_more_than_skills(self._opened.tree, plugin):
            return False
        entry = self._entry(plugin)
        return any(is_plain_skill_of(self._fetcher, request, entry) for request in self._present)

    def _published(self, candidates: list[Found]) -> list[Found]:
        left_out = self.offer.unpublished(candidates)
        paths = {found.path for group in left_out.values() for found in group}
        if again := repackaged([found for found in candidates if found.traits.plugin is not None and not found.error]):
            left_out["further packages of the same plugin"] = again
            candidates = [found for found in candidates if found not in again]
        for reason, group in left_out.items():
            names = [found.name for found in group]
            if len(names) > _MOST_NAMES:
                names[_MOST_NAMES:] = [f"and {len(names) - _MOST_NAMES} more"]
            self._events.note(f"left out {reason}, which --only can name: {', '.join(names)}")
        published = [found for found in candidates if found.traits.plugin is not None or found.path not in paths]
        if not published:
            raise BadInput(f"{self._request.origin} publishes nothing", hint="name what you want with --only")
        self._note_other_listings()
        self._note_loose_parts(published)
        sound = [found for found in published if not found.error]
        if not sound:
            return published
        for found in published:
            if found.error:
                self._events.warn(f"left out `{found.name}`: {found.error}")
        return self._with_distinct_names(sound)

    def _with_distinct_names(self, picked: list[Found]) -> list[Found]:
        """A loose capability gives way to a plugin of its name."""
        plugins = {found.name for found in picked if found.traits.plugin is not None}
        named = []
        for found in picked:
            if found.name in plugins and found.traits.plugin is None:
                found = replace(found, name=slug(f"{found.name}-{found.traits.kind}"), own_name=found.name)
            named.append(found)
        return named

    def _note_loose_parts(self, published: list[Found]) -> None:
        """Tell of the prompts, agents and instructions that lie beside skills, in no package."""
        if self._choice.kind or any(found.traits.plugin is not None for found in published):
            return
        paths = [path for path in self._opened.tree.under(self._opened.folder) if part_in_file(path)]
        if loose := [path for path in paths if not any(is_within(path, found.path) for found in published)]:
            folders = sorted({os.path.dirname(path) or "." for path in loose})
            self._events.note(
                f"left out {count(len(loose), 'file')} of prompts, agents or instructions in {', '.join(folders)};"
                " `--kind rule` adds instructions, and the others need an apm.yml"
            )

    def _note_other_listings(self) -> None:
        """Tell of the plugins that the source's marketplace lists, but does not hold."""
        if self._choice.kind not in (None, "bundle"):
            return
        try:
            listings = listings_in(self._opened.tree, self._opened.folder)
            of_others = listed_elsewhere_for_other_tools(self._opened.tree, self._opened.folder)
        except BadInput as error:
            self._events.warn(error.message)
            return
        held = {plugin.name for plugin in self.offer.plugins}
        if of_others := [name for name in of_others if slug(name) not in held]:
            self._events.warn(f"its marketplace also lists {', '.join(of_others)}; add those from their own sources")
        if elsewhere := [listing for listing in listings if not listing.is_local]:
            self._events.note(
                f"its marketplace also lists {count(len(elsewhere), 'plugin')} from other sources;"
                f" after `capstore catalog add NAME {self._request.location}`, add those by name"
            )
        for listing in listings:
            try:
                if listing.is_local:
                    folder_of(self._opened.tree, listing)
            except BadInput as error:
                self._events.warn(f"left out: {error.message}")

    def _note_other_formats(self, plugin: Found) -> None:
        others = [form for form in formats_of(self._opened.tree, plugin.folder) if form != plugin.traits.format]
        if others:
            files = ", ".join(FORMATS[form].MANIFEST for form in others)
            self._events.note(
                f"`{plugin.name}` is also packaged for other tools, and what only those files declare is not read:"
                f' {files}. With `format = "{others[0]}"`, its entry reads the first of them instead'
            )

    def _note_richer_plugins(self, picked: list[Found]) -> None:
        """Say when a plain skill belongs to a plugin that has more."""
        noted = set()
        for found in picked:
            plugin = None
            if found.traits.kind == "skill":
                plugin = plugin_around(self._opened.tree, found.folder)
            if plugin and plugin.folder not in noted:
                noted.add(plugin.folder)
                entry = self._entry(Found(plugin.folder, "", BARE_PLUGIN))
                is_present = any(
                    one.native and (one.location, one.path) == (entry.location, entry.path) for one in self._present
                )
                advice = plugin_advice(plugin, entry.location)
                if not advice and self._was_typed_by_itself(plugin):
                    line = shlex.join(["capstore", "add", as_typed(entry.location), "--kind", "plugin"])
                    advice = f"`{line}` takes its plugin, with the prefix and with any parts that it gains later"
                if advice and not is_present:
                    self._events.note(f"`{found.name}` is a plain skill; {advice}")

    def _was_typed_by_itself(self, plugin: NativePlugin) -> bool:
        """Whether the user named the plugin's own place, and nothing in it."""
        is_narrowed = self._only or self._choice.kind or self._choice.all
        is_in_subfolder = self._request.path and not self._request.is_folder
        return not is_narrowed and not is_in_subfolder and plugin.folder == self._opened.folder

    def _ask(self, candidates: list[Found]) -> list[Found]:
        options = [(found.name, "(invalid)" if found.error else found.description) for found in candidates]
        indexes = self._events.choose(options)
        if indexes:
            return [candidates[index] for index in indexes]
        lines = []
        if indexes is None:  # Nobody was there to see the list.
            width = max(len(name) for name, _ in options)
            lines = [f"{name:{width}}  {' '.join(about.split())[:70]}" for name, about in options]
        raise BadInput(
            f"{self._request.origin} holds {count(len(options), 'capability', 'capabilities')}, and none was chosen",
            details=lines,
            hint="choose with --only NAME, or take them all with --all",
            code="choice-needed",
        )

    def _nothing_to_add(self) -> BadInput:
        request, tree = self._request, self._opened.tree
        if request.path and not request.is_folder and not tree.children(self._opened.folder):
            known = [found.folder for found in find(tree, "", "skill")]
            return BadInput(f"{request.location} has no folder {request.path}", hint=suggest(request.path, known))
        kind = self._choice.kind or "capability"
        return BadInput(
            f"there is no {kind} in {request.origin}", hint=_WHAT_COUNTS.get(kind, _WHAT_COUNTS["capability"])
        )

    def _entry(self, found: Found) -> Request:
        fetcher, opened = self._fetcher, self._opened
        request = replace(self._request, file=found.file)
        if found.traits.plugin is not None:
            request = replace(request, kind="bundle", native=True, format=found.traits.format)
        elif found.traits.kind == "hook":
            request = replace(request, kind="hook")
        path = opened.path_of(request, found.folder)
        if not request.is_folder:
            return replace(request, path=path)
        entry = replace(request, path=path, editable=self._choice.editable)
        # Outside any repository, only the folder that was typed says how far a skill's references may reach.
        top = fetcher.surroundings(request)
        if top != fetcher.surroundings(entry) and (
            found.traits.listing or outside_references(opened.tree, found.folder)
        ):
            return replace(entry, root=os.path.relpath(top, fetcher.local(entry.location)))
        return entry

    def _read_as_skill_or_ref(self, word: str) -> None:
        """Take the word after a source's `@` for what the source has of that name."""
        request = self._request
        offer = Offer(self._fetcher.open(request), None, "skill", default_name(request.location))
        is_skill = offer.named(word) is not None
        refs = {}
        if not request.ref:
            refs = self._fetcher.mirror(request.location).refs()
        is_commit_or_range = set(word) <= set("0123456789abcdef") or word.lstrip("v")[:1] in "^~<>=*0123456789"
        if is_skill and word in refs:
            raise BadInput(
                f"`{word}` is both a skill and a ref of {request.location}", hint=f"write `--only {word}` or `#{word}`"
            )
        if is_skill:
            self._only.append(word)
        elif not request.ref and (word in refs or is_commit_or_range):
            self._request = replace(request, ref=word)
            check_source(self._request, "the source")
        else:
            known = [*refs, *(found.name for found in offer.singles)]
            raise BadInput(f"{request.location} has no skill or ref `{word}`", hint=suggest(word, known))


def is_plain_skill_of(fetcher: Fetcher, request: Request, plugin: Request) -> bool:
    """Whether an entry takes a skill of a plugin by itself."""
    is_same_source = [(one.git or "").removesuffix(".git") or one.archive for one in (request, plugin)]
    if request.kind not in (None, "skill") or not request.has_tree or is_same_source[0] != is_same_source[1]:
        return False
    if join(request.path) == join(plugin.path):  # A skill at the top is the plugin's only if it has no others.
        tree, folder, *_ = fetcher.open(plugin)
        traits = Traits(format=plugin.format, listing=listed_keys_for(tree, folder, ""))
        return folder in read_plugin(tree, folder, traits, plugin.file).skills.values()
    folders = [join(plugin.path, "skills"), join(plugin.path, PARTS, "skills")]
    return any(is_within(join(request.path), one) for one in folders)


def plugin_advice(plugin: NativePlugin, location: str) -> str | None:
    """How to get the plugin of a plain skill, if that has more than skills."""
    more = plugin.besides_skills()
    paths = [join(folder, SKILL_FILE) for folder in plugin.skills.values()]
    plugin.tree.preload(filter(plugin.tree.get, paths))
    texts = map(plugin.tree.get, paths)
    if any(text and b"${CLAUDE_PLUGIN_ROOT}/" in text.read() for text in texts):
        more.append("the ${CLAUDE_PLUGIN_ROOT} that its skills use")
    if not more:
        return None
    name = slug(str(plugin.manifest.get("name") or os.path.basename(plugin.folder)))
    words = ["capstore", "add", as_typed(location), "--kind", "plugin"]
    if name:
        words += ["--only", name]
    return f"its plugin also has {', '.join(more)}, which `{shlex.join(words)}` brings"
