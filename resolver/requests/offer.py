"""What a source offers to `add`: its plugins, its loose capabilities, and what it has but does not publish."""

from collections.abc import Callable
from itertools import product

from capstore.resolver.capabilities.finder import Found, find
from capstore.resolver.capabilities.formats.table import read_plugin
from capstore.resolver.capabilities.hooks import find_hooks
from capstore.resolver.capabilities.plugin_finder import find_plugins
from capstore.resolver.capabilities.plugins import has_more_than_skills, is_plugin
from capstore.resolver.capabilities.published import unpublished
from capstore.resolver.capabilities.rules import find_rules, rule_at
from capstore.schemas.errors import BadInput
from capstore.schemas.kinds import Kind
from capstore.schemas.names import slug
from capstore.schemas.places import is_within
from capstore.schemas.rule import is_rule_file
from capstore.store.sources.protocol import Opened
from capstore.store.tree import join


class Offer:
    def __init__(self, opened: Opened, file: str | None, kind: Kind | None, default_name: str) -> None:
        self._tree, self._top, self._kind = opened.tree, opened.folder, kind
        self.plugins: list[Found] = []
        self.singles = find(self._tree, self._top, default_name)
        """All but the plugins. The skills of plugins are among them."""
        path = join(self._top, file)
        if is_rule_file(path) and self._tree.get(path):
            self.singles = [rule_at(self._tree, path, default_name)]
        elif kind == "rule":
            self.singles += self._undeclared(find_rules(self._tree, self._top, default_name))
        elif kind in (None, "bundle"):
            self.plugins = find_plugins(self._tree, self._top, default_name)
        if kind == "hook" or not (kind or self.singles or self.plugins):
            declared = {found.folder for found in self.singles if found.traits.kind == "hook"}
            self.singles += [
                one for one in find_hooks(self._tree, self._top, default_name) if one.folder not in declared
            ]
        self._read = {
            found.name: read_plugin(self._tree, found.folder, found.traits) for found in self.plugins if not found.error
        }

    def candidates(self, whole: list[Found]) -> list[Found]:
        """What there is to choose from, if these plugins are offered whole and the others as their skills."""
        loose = [found for found in self.singles if not self._is_part(found, whole)]
        if self._kind:
            return [found for found in (*whole, *loose) if found.error or found.traits.kind == self._kind]
        members = {join(found.folder, path) for found in loose for path in found.traits.members.values()}
        return [*whole, *(found for found in loose if found.folder not in members)]  # A bundle brings its members.

    def whole_plugins(self, *, takes_all: bool) -> list[Found]:
        """The plugins to offer whole. To someone who chooses, one that has only skills is offered as those."""
        whole = []
        for found in self.plugins:
            is_published = takes_all and self._names_skills(found) and not self._is_only_a_selection(found)
            if self._kind or found.error or self.besides_skills(found) or is_published:
                whole.append(found)
        return whole

    def unpublished(self, candidates: list[Found]) -> dict[str, list[Found]]:
        whole = [found for found in candidates if found in self.plugins]
        loose = [found for found in candidates if found not in whole and not found.file]
        parts = [found for found in self.singles if self._is_part(found, whole)]
        return unpublished(loose, parts, bool(whole), self._top)

    def named(self, name: str) -> Found | None:
        """What a name, a path or a folder's name means. A plugin wins over its skill only if it has more to give."""
        strong = [found for found in self.plugins if self._kind or has_more_than_skills(self._tree, found)]
        weak = [found for found in self.plugins if found not in strong]
        tests: list[Callable[[Found], bool]] = [
            lambda found: found.name.lower() == name.lower(),
            lambda found: found.path in (join(name), join(self._top, name)),
            lambda found: slug(name) in (found.own_name, slug(found.folder.rpartition("/")[2])),
        ]
        singles = self.singles
        if self._kind in ("rule", "hook"):  # These are found beside the skills, and may have their names.
            singles = [found for found in singles if found.error or found.traits.kind == self._kind]
        for test, group in product(tests, (strong, singles, weak)):
            matches = list(filter(test, group))
            if len(matches) > 1:
                is_told_by_name = len({found.name for found in matches}) == len(matches)
                choices = ", ".join(found.name if is_told_by_name else found.path for found in matches)
                raise BadInput(f"several capabilities are called `{name}`", hint=f"choose from: {choices}")
            if matches:
                return matches[0]
        return None

    def besides_skills(self, plugin: Found) -> list[str]:
        if plugin.error:
            return []
        return self._read[plugin.name].besides_skills()

    def skill_folders(self, plugin: Found) -> list[str]:
        if plugin.error:
            return []
        return list(self._read[plugin.name].skills.values())

    def _names_skills(self, plugin: Found) -> bool:
        """Whether it has skills, or lists some. If those are missing, installing it says so."""
        return bool(self.skill_folders(plugin) or (plugin.traits.plugin or {}).get("skills"))

    def _undeclared(self, rules: list[Found]) -> list[Found]:
        return [rule for rule in rules if not any(is_within(rule.path, other.folder) for other in self.singles)]

    def _is_part(self, found: Found, plugins: list[Found]) -> bool:
        if found.traits.kind != "skill":
            return False
        for plugin in plugins:
            for folder in self.skill_folders(plugin):
                if found.folder == folder or (folder != plugin.folder and is_within(found.folder, folder)):
                    return True
        return False

    def _is_only_a_selection(self, plugin: Found) -> bool:
        """Whether it is no more than a marketplace's name for some of the repository's loose skills."""
        return plugin.folder == self._top and not plugin.traits.format and not is_plugin(self._tree, plugin.folder)
