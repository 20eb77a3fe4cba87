"""What a host keeps for a plugin under its id. The id changes when a plugin moves to capstore, or back."""

import filecmp
import itertools
import os
import re
import shlex
from contextlib import suppress

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.installed_plugins import (
    ENABLED,
    OUR_MARKETPLACE,
    installations,
    installed_ids,
    read_settings,
    settings_files,
    switches_in,
    whole_plugins,
)
from capstore.schemas.errors import BadInput
from capstore.schemas.state import Backup, Member
from capstore.schemas.text import count
from capstore.store.tree import walk
from capstore.store.written import COPIES, written_files

CONFIGS = "pluginConfigs"
_NAMED_BY_VARIABLE = "inline"
"""What the host gives as the marketplace of a plugin that its `plugins_variable` names."""


def steps_to_carry_over(project: Project, host: Host, old_id: str, new_id: str) -> list[str]:
    """What the user has yet to do, so that the plugin finds its settings and data under the new id."""
    steps = []
    for path in settings_files(project, host):
        configs = read_settings(path).get(CONFIGS) or {}
        if old_id in configs and configs.get(new_id) != configs[old_id]:
            steps.append(f"copy `{old_id}` to `{new_id}` under `{CONFIGS}` in {path}")
    old, new = _data_folder(host, old_id), _data_folder(host, new_id)
    if _has_newer_files(old, new):
        steps.append(_copy_step(old, new, new_id))
    return steps


def _data_left_behind(host: Host, old_id: str, new_id: str) -> str | None:
    """A sentence, if a file differs between the two ids. Times cannot tell whether the newer has all of the older."""
    old, new = _data_folder(host, old_id), _data_folder(host, new_id)
    if differing := _differing_files(old, new):
        return (
            f"`{new_id}` goes on with its data in {new}, whose {differing[0]} differs from that in {old};"
            f" merge by hand what `{old_id}` alone has saved"
        )
    return None


def _copy_step(old: str, new: str, new_id: str) -> str:
    """A command that loses nothing. All projects share an id's data, so another may be using the new folder."""
    copy = shlex.join(["cp", "-Rp", f"{old}/.", new])
    replaced = _differing_files(old, new)
    if not replaced:
        return f"run `{copy}`"
    backups = (f"{new}.backup-{number}" for number in itertools.count(1))
    backup = next(path for path in backups if not os.path.lexists(path))
    return (
        f"merge {old} into {new} by hand, or run `{shlex.join(['cp', '-Rp', new, backup])} && {copy}`, which backs up"
        f" and replaces {count(len(replaced), 'file')}, such as {replaced[0]}, for every project that uses `{new_id}`"
    )


def tell_of_plugin_data(
    project: Project, old: list[Member], new: list[Member], hosts: set[str], restored: list[Backup]
) -> None:
    """Name each plugin that comes or goes, and whose settings or data stay under its other id."""
    keys = [key for backup in restored if "config" in backup for key in backup["config"]["keys"]]
    enabled_again = {key[-1].partition("@")[0]: key[-1] for key in keys if key[0] == ENABLED}
    scope = "user" if project.is_global else "project"
    before, after = whole_plugins(old), whole_plugins(new)
    for host in (HOSTS[name] for name in sorted(hosts) if HOSTS[name].plugin_records):
        with suppress(BadInput, OSError):  # The host will say so itself.
            for name in sorted(after.keys() - before.keys()):
                _warn_of_fresh_start(project, host, name)
                _warn_of_lapsed_switch(project, host, name, after[name]["name"])
            for name in sorted(before.keys() - after.keys()):
                _note_the_way_back(project, host, name, enabled_again.get(before[name]["name"]))
            for key in enabled_again.values():
                if not installations(host, key):
                    line = f"{host.program} plugin install {key} --scope {scope}"
                    project.events.warn(
                        f"{host.name} has no copy of `{key}`; run `{line}`, which needs its marketplace too"
                    )


def warn_of_inline_start(project: Project, host: Host, members: list[Member]) -> None:
    """A plugin that the host is given by its variable has yet another id."""
    with suppress(BadInput, OSError):  # The host will say so itself.
        for name in sorted(whole_plugins(members)):
            usual, inline = f"{name}@{OUR_MARKETPLACE}", f"{name}@{_NAMED_BY_VARIABLE}"
            if how := ", and ".join(steps_to_carry_over(project, host, usual, inline)):
                project.events.warn(f"here `{name}` is `{inline}`, without the settings or data of `{usual}`; {how}")


def _warn_of_fresh_start(project: Project, host: Host, name: str) -> None:
    """The old id may be enabled nowhere any more, as after pulling a teammate's import."""
    ours = f"{name}@{OUR_MARKETPLACE}"
    for native in installed_ids(host, name):
        if how := ", and ".join(steps_to_carry_over(project, host, native, ours)):
            project.events.warn(f"`{name}` starts without the settings or data of `{native}`; {how}")
        elif left_behind := _data_left_behind(host, native, ours):
            project.events.warn(left_behind)


def _warn_of_lapsed_switch(project: Project, host: Host, name: str, entry_name: str) -> None:
    ours = f"{name}@{OUR_MARKETPLACE}"
    for path in settings_files(project, host):
        switches = switches_in(path)
        for key, is_enabled in switches.items():
            if is_enabled is False and key.partition("@")[0] in (name, entry_name) and ours not in switches:
                project.events.warn(
                    f"{project.place(path)} turns `{key}` off, which does not hold for capstore's `{name}`;"
                    f" to keep it off, call that line `{ours}`"
                )


def _note_the_way_back(project: Project, host: Host, name: str, enabled_id: str | None) -> None:
    native = enabled_id or next(iter(installed_ids(host, name)), f"{name}@MARKETPLACE")
    if how := ", and ".join(steps_to_carry_over(project, host, f"{name}@{OUR_MARKETPLACE}", native)):
        if native.endswith("@MARKETPLACE"):
            how += ", with its marketplace's name for MARKETPLACE"
        project.events.note(f"the settings or data of `{name}` stay; to give them to `{native}`, {how}")
    elif left_behind := _data_left_behind(host, f"{name}@{OUR_MARKETPLACE}", native):
        project.events.warn(left_behind)
    if written := written_files(_data_folder(host, f"{name}@{OUR_MARKETPLACE}")):
        project.events.warn(
            f"`{name}` has saved {count(len(written), 'file')} beside its code, such as {written[0]}; `{native}` starts"
            f" without those, unless you copy them to the same places below {expand_place(host.plugin_records)}/cache"
        )


def _data_folder(host: Host, plugin_id: str) -> str:
    return f"{expand_place(host.plugin_records)}/data/{re.sub('[^A-Za-z0-9_-]', '-', plugin_id)}"


def _has_newer_files(old: str, new: str) -> bool:
    """The new folder may be empty, or stale from an earlier try: the host makes it as soon as a hook runs."""
    return any(
        not os.path.lexists(f"{new}/{path}") or os.lstat(f"{new}/{path}").st_mtime < os.lstat(f"{old}/{path}").st_mtime
        for path in _data_files(old)
    )


def _differing_files(old: str, new: str) -> list[str]:
    in_both = [path for path in _data_files(old) if all(os.path.isfile(f"{top}/{path}") for top in (old, new))]
    return sorted(path for path in in_both if not filecmp.cmp(f"{old}/{path}", f"{new}/{path}"))


def _data_files(folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    is_ours = folder.endswith(f"-{OUR_MARKETPLACE}")
    return [path for path, _ in walk(folder, lambda path, _: is_ours and path == COPIES)]
