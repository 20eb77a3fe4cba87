"""Where rules go, so that each reaches each host once and the project's own instructions still load."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from capstore.profiles.configs import formats, text_block
from capstore.profiles.hosts.host import Host, RuleSetting, expand_place
from capstore.profiles.hosts.rule_dialects import PLAIN_RULE
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import Folder, Layout, WantedEntry, resolve_place, scope_of
from capstore.schemas.errors import BadInput
from capstore.schemas.places import STATE_FOLDER, VENDOR_FOLDER
from capstore.schemas.state import Member, Wiring
from capstore.schemas.text import read_text

JOINED_RULES = "RULES.md"
"""In a farm: all of its rules, as plain text."""
ACTIVE_RULES = f"{STATE_FOLDER}/current/{JOINED_RULES}"
PROSE_LABEL = "rules"


def plain_rules(members: list[Member], on_disk: Callable[[str], str]) -> str:
    texts = []
    for member in members:
        if member["kind"] != "rule":
            continue
        for path, source in member["links"].items():
            if path.startswith(f"rules/{PLAIN_RULE.name}/"):
                texts.append(read_text(on_disk(source)) or "")
    return "\n---\n\n".join(texts)


def rule_folders(project: Project, hosts: list[Host], copy_all: bool, layout: Layout) -> list[Folder]:
    scopes = [scope_of(project, host) for host in hosts]
    folders = []
    for host, scope in zip(hosts, scopes, strict=True):
        is_served = scope.other_rules and any(other.rules == scope.other_rules for other in scopes)
        if isinstance(scope.rules, str) and not is_served:
            place = resolve_place(project, scope.rules, layout)
            folders.append(Folder(place, f"rules/{host.rule_dialect.name}", copy_all or not host.follows_rule_links))
    return folders


def joined_rule_places(project: Project, hosts: list[Host], members: list[Member], layout: Layout) -> list[str]:
    """The files that are to be copies of the farm's joined rules."""
    if not any(member["kind"] == "rule" for member in members):
        return []
    paths = [os.path.split(path) for host in hosts if (path := scope_of(project, host).joined_rules)]
    return [f"{resolve_place(project, folder, layout)}/{name}" for folder, name in paths]


def want_parents_rules_excluded(project: Project, host: Host, wiring: Wiring, layout: Layout) -> None:
    """A nested project has its own copies of what it inherits, so a host that looks above would get those twice."""
    if not host.project.excluded_rules:
        return
    path, key = host.project.excluded_rules
    for parent in wiring.get("parents", ()):
        pattern = f"{project.path(parent)}/{host.project.rules}/capstore-*"
        layout.want(resolve_place(project, path, layout), "json", WantedEntry([*key, pattern], pattern))


def has_rule_setting(members: list[Member], wiring: Wiring) -> bool:
    """Whether hosts' configs lead to rules, while these members are active."""
    if "shared" in wiring:
        return wiring["shared"]["has_rules"]
    return any(member["kind"] == "rule" for member in members)


def want_rule_setting(project: Project, host: Host, members: list[Member], wiring: Wiring, layout: Layout) -> None:
    """Enter the rules in the config of a host that has no folder for them."""
    setting = scope_of(project, host).rules
    if not isinstance(setting, RuleSetting) or not has_rule_setting(members, wiring):
        return
    if scope_of(project, host).takes_rules_as_prose and "shared" in wiring and not wiring["shared"]["common_rules"]:
        return
    place, form = resolve_place(project, setting.file, layout), formats.named_by(setting.file)
    for key, value in host.fillers:
        layout.want(place, form, WantedEntry([key], value, filler=True))
    if setting.key[-1].endswith(formats.PROSE_MARK):
        if "shared" in wiring:
            text = wiring["shared"]["common_rules"]
        else:
            text = plain_rules(members, project.store.path)
        layout.want(place, form, WantedEntry([*setting.key, PROSE_LABEL], text_block.sealed(text)))
        return
    if setting.default:
        for name in _as_list(users_setting(project, host) or list(setting.default)):
            layout.want(place, form, WantedEntry([*setting.key, name], name, implied=True))
    path = ACTIVE_RULES
    if "vendored" in wiring:
        path = f"{VENDOR_FOLDER}/{JOINED_RULES}"
    if "parents" in wiring and not host.reads_parents_rules:  # It tries the path in each folder above, too.
        path = f"../{os.path.basename(project.root)}/{path}"
    if project.is_global:
        path = project.path(path)
    if setting.start:
        path = os.path.relpath(path, expand_place(setting.start))
    layout.want(place, form, WantedEntry([*setting.key, path], path))


def users_setting(project: Project, host: Host) -> Any:
    """What the user's own config says where a project's rules go. The project's setting takes its place."""
    if project.is_global or not isinstance(host.user.rules, RuleSetting):
        return None
    return _stated(expand_place(host.user.rules.file), host.user.rules)


def hidden_instructions(project: Project, host: Host) -> str | None:
    """What the host does with the user's own instructions, if a project's rules take their place."""
    setting = scope_of(project, host).rules
    if not isinstance(setting, RuleSetting) or not (own := users_setting(project, host)):
        return None
    key = ".".join(map(formats.name_of, setting.key))
    if scope_of(project, host).takes_rules_as_prose:
        return f"will use the rules in {setting.file} in place of your own `{key}`, which has any --global rules too"
    projects = _stated(project.path(setting.file), setting) if setting.default else None
    if projects and (hidden := [name for name in _as_list(own) if name not in _as_list(projects)]):
        return f"will not read your {', '.join(hidden)}, since `{key}` in {setting.file} takes the place of your own"
    return None


def _stated(path: str, setting: RuleSetting) -> Any:
    with suppress(BadInput, OSError):  # The host will say so itself.
        return formats.look_up(formats.parse(formats.named_by(path), read_text(path), path), list(setting.key))
    return None


def _as_list(value: object) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    return [str(value)]
