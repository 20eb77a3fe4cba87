"""Planning the edits of one config file: our entries change, and nothing else does."""

from typing import Any

from capstore.profiles.configs import formats
from capstore.profiles.configs.text_block import is_sealed, with_block
from capstore.profiles.wiring.places import WantedEntry
from capstore.schemas.state import Config, ConfigEntry


class ConfigEdit:
    """The edits of one file. `receipt` becomes true once `changes`, each a key with its old and new value, are made."""

    def __init__(self, place: str, text: str | None, old: Config) -> None:
        self.place = place
        self.text = text
        self.receipt = Config(format=old["format"], entries=[], made=list(old["made"]))
        self.changes: list[tuple[list[str], Any, Any]] = []
        self.displaced: dict[tuple[str, ...], str] = {}
        """The user's entries that are in the way, each with the reason."""
        self.adopted: list[list[str]] = []
        """The entries that were there already, and become ours as they are."""
        self.leftovers: list[str] = []
        self.disowned: dict[str, Any] = {}
        """Entries of ours that the user has edited, and that stay although we no longer want them."""
        self.foreign_lines: list[str] = []
        """What the user has written into a block of ours. It moves out of the block."""
        self._data = formats.parse(old["format"], text, place)
        self._owned = {tuple(entry["key"]): entry["value"] for entry in old["entries"]}
        self._is_block = old["format"] in ("block", "script")

    def want(self, wanted: WantedEntry, *, may_upgrade: bool) -> None:
        """Plan for one entry to be there. With `may_upgrade`, one that an earlier release wrote gets today's form."""
        if wanted.earlier not in (None, wanted.value) and _holds(self._look_up(wanted.key), wanted.earlier):
            if may_upgrade:
                self._owned[tuple(wanted.key)] = wanted.earlier
            else:
                wanted = wanted._replace(value=wanted.earlier)
        key, value = wanted.key, wanted.value
        self._note_own_prose(key)
        if wanted.leftover:
            if tuple(key) not in self._owned:
                self._owned[tuple(key)] = value
                self.leftovers.append(key[-1])
            return
        present, was = self._look_up(key), self._owned.pop(tuple(key), None)
        if wanted.if_present and not _holds(present, value):
            if was is not None:
                self._owned[tuple(key)] = was
            return
        if wanted.filler and was is None and self.text is not None:
            return
        if wanted.implied and was is None and self._look_up(key[:-1]) is not None:
            return
        if not _holds(present, value) or (present == was != value):
            is_foreign = present not in (None, was) and not is_sealed(present)
            if present is not None and _holds(present, was) and isinstance(value, dict):
                value = _merged(_added_settings(present, was), value)
            elif is_foreign and (wanted.filler or wanted.yields):
                return
            elif is_foreign and not self._is_block and was:
                self.displaced[tuple(key)] = "has been edited"
            elif is_foreign and not self._is_block:
                self.displaced[tuple(key)] = "is not capstore's"
            self._change(key, present, value, was)
            self._note_new_containers(key)
        elif value is not None and was is None and wanted.adopt and not self._is_block:
            self.adopted.append(key)
        if value is not None and (was is not None or wanted.adopt or present is None):
            self.receipt["entries"].append(ConfigEntry(key=key, value=wanted.value))

    def retire(self, restored: dict[tuple[str, ...], Any]) -> None:
        """Take out what is no longer wanted. `restored` holds the user's entries that ours had displaced."""
        for steps, was in self._owned.items():
            present = self._look_up(list(steps))
            if present == was or is_sealed(present) or (present is not None and self._is_block):
                if present != restored.get(steps):
                    self._change(list(steps), present, restored.get(steps), was)
            elif isinstance(restored.get(steps), dict) and _holds(present, was):
                theirs = _merged(restored[steps], _added_settings(present, was))
                if theirs != present:
                    self._change(list(steps), present, theirs, was)
            elif present is not None:
                self.disowned[steps[-1]] = present
        for steps, value in restored.items():
            if self.result(list(steps)) is None:
                self.changes.append((list(steps), None, value))

    def hidden_servers(self) -> list[str]:
        """The servers at the file's top level that the edit would hide: hosts read them only without `mcpServers`."""
        if "mcpServers" in self._data or all(key[0] != "mcpServers" for key, _, _ in self.changes):
            return []
        return [name for name in formats.top_level_servers(self._data) if self.result([name]) is not None]

    def moved_items(self) -> list[str]:
        """The keys of the list items that move up, since one before them goes."""
        moved = []
        for key, old, _ in self.changes:
            items = self._look_up(key[:-1]) if key[:-1] and old is not None else None
            if isinstance(items, list) and old in items:
                moved += [formats.item_key(item) or "an entry" for item in items[items.index(old) + 1 :]]
        changed = {key[-1] for key, _, _ in self.changes}
        return [name for name in dict.fromkeys(map(str, moved)) if name not in changed]

    def _change(self, key: list[str], present: Any, new: Any, was: Any) -> None:
        self.changes.append((key, present, new))
        if self._is_block and present and was:
            ours = {*was, *(new or ())}
            self.foreign_lines += [line for line in present if line not in ours]

    def result(self, key: list[str]) -> Any:
        """What the file will hold there."""
        present = self._look_up(key)
        for changed, _, new in self.changes:
            if changed == key:
                return new
        return present

    def will_hold(self, key: list[str], entry: Any) -> bool:
        return _holds(self.result(key), entry)

    def edited(self) -> str:
        """The file's new text. Raises if the file cannot take the changes."""
        if not self.changes:
            return self.text or ""
        changes = [(key, new) for key, _, new in self.changes]
        return formats.edit(self.receipt["format"], self.text or "", changes, self.receipt["made"], self.place)

    def summary(self) -> str:
        if self._is_block:
            return f"update capstore's lines in {self.place}"
        steps = []
        for key, _, new in self.changes:
            shown = ".".join(map(formats.name_of, key))
            if key[:-1] and key[-2] != formats.name_of(key[-2]):
                shown = ".".join(map(formats.name_of, key[:-1])) + f" {key[-1]}"
            if new is None:
                steps.append(f"drop {shown}")
            else:
                steps.append(f"set {shown}")
        return f"edit {self.place}: {'; '.join(steps)}"

    def _note_new_containers(self, key: list[str]) -> None:
        """Record the containers that we make on the way to an entry. They go again with our last entry in them."""
        missing = [key[:length] for length in range(1, len(key)) if self._look_up(key[:length]) is None]
        if key[:-1] and key[-2].endswith(formats.ONE_OR_LIST_MARK) and isinstance(self._look_up(key[:-1]), str):
            missing.append(key[:-1])
        if self.text is None:
            missing.append(formats.FILE)
        elif formats.is_blank(self.text):
            missing.append(formats.TOP)
        self.receipt["made"] += [container for container in missing if container not in self.receipt["made"]]

    def _note_own_prose(self, key: list[str]) -> None:
        """Prose that is only our block goes with that, whichever checkout made it. Empty, it would hide the user's."""
        if len(key) < 2 or not key[-2].endswith(formats.PROSE_MARK) or key[:-1] in self.receipt["made"]:
            return
        prose = self._look_up(key[:-1])
        if isinstance(prose, str) and prose and not with_block(prose, key[-1], None).strip():
            self.receipt["made"].append(key[:-1])

    def _look_up(self, key: list[str]) -> Any:
        return formats.look_up(self._data, key, self.place)


def _holds(present: Any, wanted: Any) -> bool:
    """Whether an entry says all that we want. Users and hosts add settings of their own, such as timeouts."""
    if isinstance(present, dict) and isinstance(wanted, dict):
        return all(_holds(present.get(key), value) for key, value in wanted.items())
    return bool(present == wanted)


def _added_settings(present: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """What an entry that holds all of ours has beyond that, at any depth."""
    added = {}
    for name, setting in present.items():
        if name not in ours:
            added[name] = setting
        elif isinstance(setting, dict) and (inner := _added_settings(setting, ours[name])):
            added[name] = inner
    return added


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Where both have a value, the second's counts."""
    merged = first | second
    for name in first.keys() & second.keys():
        if isinstance(first[name], dict) and isinstance(second[name], dict):
            merged[name] = _merged(first[name], second[name])
    return merged
