"""What a farm should look like from outside: which links, copies and config entries, and where."""

from collections.abc import Collection

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.generations import active_farm, members_of
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.git_exclude import keep_out_of_git
from capstore.profiles.wiring.hooks import script_folders, want_hook_entries
from capstore.profiles.wiring.places import (
    Folder,
    Layout,
    WantedEntry,
    empty_layout,
    key_in,
    resolve_place,
    scope_of,
)
from capstore.profiles.wiring.rules import (
    JOINED_RULES,
    joined_rule_places,
    rule_folders,
    want_parents_rules_excluded,
    want_rule_setting,
)
from capstore.profiles.wiring.servers import want_servers
from capstore.profiles.wiring.shell import want_shell_entry
from capstore.profiles.wiring.skill_folders import folders_for_skills
from capstore.schemas.places import IMAGE_STORE, VENDOR_FOLDER, is_within
from capstore.schemas.state import Generation, Member, Wiring


def lay_out(
    project: Project, members: list[Member], generation: Generation, personal_files: Collection[str] = ()
) -> Layout:
    """`personal_files` are those that will be there, whether or not this generation was made from them."""
    layout, wiring = empty_layout(), generation["wiring"]
    hosts, copy_all = [HOSTS[name] for name in wiring["hosts"]], wiring["link_mode"] != "link"
    kinds = {member["kind"] for member in members}
    _place_files(project, hosts, members, copy_all, layout)
    for place in joined_rule_places(project, hosts, members, layout):
        layout.copies[place] = f"{active_farm(generation)}/{JOINED_RULES}"
    if "vendored" in wiring:
        _vendor(project, hosts, members, wiring["vendored"], layout)
    if "hook" in kinds:
        _fill(script_folders(project, hosts, copy_all, layout), members, layout)
    want_servers(project, hosts, members, wiring, layout)
    for host in hosts:
        want_hook_entries(project, host, wiring, layout)
        want_shell_entry(project, host, wiring, layout)
        want_rule_setting(project, host, members, wiring, layout)
        want_parents_rules_excluded(project, host, wiring, layout)
        if wiring["read_grants"] and ("skill" in kinds or any("native" in one for one in members)):
            _read_grant(project, host, wiring, layout)
    if not project.is_global:
        keep_out_of_git(project, wiring, personal_files, layout)
    if "auto_sync" in wiring:
        from capstore.profiles.wiring.git_hooks import want_git_hooks  # noqa: PLC0415 - it asks git, which is slow

        want_git_hooks(project, layout)
    return layout


def _place_files(project: Project, hosts: list[Host], members: list[Member], copy_all: bool, layout: Layout) -> None:
    """Place skills, commands, subagents, plugins and rules."""
    _fill(_folders(project, hosts, copy_all, layout), [one for one in members if "native" not in one], layout)
    if native := [member for member in members if "native" in member]:
        _fill(_folders_for_plugins(project, hosts, copy_all, layout), native, layout)
    if any(member["kind"] == "rule" for member in members):
        _fill(rule_folders(project, hosts, copy_all, layout), members, layout)


def _vendor(project: Project, hosts: list[Host], active: list[Member], farm: str, layout: Layout) -> None:
    """Lay the committed files over the active members', so that no profile and no person changes them."""
    members, committed = members_of(project.store, farm), layout._replace(copies={})
    _place_files(project, hosts, members, True, committed)
    shared = Folder(resolve_place(project, f"{VENDOR_FOLDER}/share", layout), "share", True)
    _fill([shared], _plugins_that_texts_name(hosts, active), layout)
    _fill([shared], _plugins_that_texts_name(hosts, members), committed)
    if any(member["kind"] == "rule" for member in members) and any(host.project.takes_rules_as_file for host in hosts):
        committed.copies[resolve_place(project, f"{VENDOR_FOLDER}/{JOINED_RULES}", layout)] = f"{farm}/{JOINED_RULES}"
    for place in joined_rule_places(project, hosts, members, layout):
        committed.copies[place] = f"{farm}/{JOINED_RULES}"
    layout.copies.update(committed.copies)
    layout.committed.update(committed.copies)
    layout.vendored.update(committed.copies)


def _plugins_that_texts_name(hosts: list[Host], members: list[Member]) -> list[Member]:
    """The plugins whose parts some host gets by themselves. Those find the plugin's other files under `share/`."""
    gets_parts = not all(host.takes_plugins for host in hosts)
    wholes = [one for one in members if "part_of" not in one]
    plugins = [one for one in wholes if one["kind"] == "bundle" or "native" in one or "is_package" in one]
    return [plugin for plugin in plugins if gets_parts or "native" not in plugin]


def _folders_for_plugins(project: Project, hosts: list[Host], copy_all: bool, layout: Layout) -> list[Folder]:
    """The folders for native plugins, and for their parts. No part goes where a host has the whole plugin."""
    whole = [resolve_place(project, scope_of(project, host).skills[0], layout) for host in hosts if host.takes_plugins]
    others = [host for host in hosts if not host.takes_plugins]
    return [Folder(place, "plugins", copy_all) for place in whole] + _folders(project, others, copy_all, layout, whole)


def _folders(
    project: Project, hosts: list[Host], copy_all: bool, layout: Layout, barred: Collection[str] = ()
) -> list[Folder]:
    """The folders for skills, commands and subagents."""
    folders = folders_for_skills(project, hosts, copy_all, layout, barred)
    for host in hosts:
        scope = scope_of(project, host)
        if scope.commands:
            place = resolve_place(project, scope.commands, layout)
            folders.append(Folder(place, f"commands/{host.command_dialect.name}", copy_all or not host.follows_links))
        if scope.agents and host.agent_dialect:
            place = resolve_place(project, scope.agents, layout)
            folders.append(Folder(place, f"agents/{host.agent_dialect.name}", copy_all or not host.follows_agent_links))
    return folders


def _fill(folders: list[Folder], members: list[Member], layout: Layout) -> None:
    sections: dict[str, dict[str, str]] = {}
    for member in members:
        for path, source in member["links"].items():
            section, _, name = path.rpartition("/")
            sections.setdefault(section, {})[name] = source
    for place, section, is_copied in folders:
        for name, source in sections.get(section, {}).items():
            if is_copied:
                layout.copies[f"{place}/{name}"] = source
            else:
                layout.links.setdefault(place, {})[name] = f"{section}/{name}"


def _read_grant(project: Project, host: Host, wiring: Wiring, layout: Layout) -> None:
    """Grant the host the store's objects. Some hosts otherwise ask before each read of a linked skill's files."""
    scope, objects = scope_of(project, host), project.store.objects
    if not scope.grants or scope.grants in wiring.get("tracked_grants", ()):
        return
    folders = []
    if wiring["link_mode"] == "link" and not is_within(objects, project.root):
        folders.append(objects)
    if project.is_global and project.store.home == IMAGE_STORE:
        # An image's skills stand for the project's, which a host may read. It checks a link's place and its end.
        folders.append(expand_place(scope.skills[0]))
    for folder in folders:
        entry = WantedEntry([*key_in(project, host.grants_key), folder], folder, adopt=False)
        layout.want(resolve_place(project, scope.grants, layout), "json", entry)
