"""What has to be known about a coding host."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from capstore.profiles.configs.formats import PROSE_MARK
from capstore.profiles.hosts.dialects import COMMAND_AS_SKILL, Dialect
from capstore.profiles.hosts.entries import Server, usual_entry
from capstore.profiles.hosts.hook_dialects import HookDialect
from capstore.profiles.hosts.rule_dialects import PLAIN_RULE, RuleDialect
from capstore.schemas.expansion import Expansion

if TYPE_CHECKING:
    from capstore.profiles.hosts.session import Session
    from capstore.profiles.hosts.task_farm import TaskFarm
    from capstore.profiles.hosts.trial import Trial


Answer = dict[str, list[str]]
"""What a host says that it has loaded: `skills`, `servers` and, where it can be asked for them, `commands`."""


class Start(NamedTuple):
    """How to start a host with only a task's capabilities."""

    arguments: list[str]
    """They go before the user's own."""
    variables: dict[str, str]


PROJECT = "PROJECT"
"""In a key: the project's folder."""
REPOSITORY = "REPOSITORY"
"""In a key: the folder of the project's repository, which for a linked work tree is the main one."""
_STAND_IN_HOME = ContextVar("stand_in_home", default="")


class RuleSetting(NamedTuple):
    """A config file's setting through which a host takes rules, if it has no folder for them."""

    file: str
    key: tuple[str, ...]
    """That of a list of files, which gets the farm's joined rules, or that of prose, which gets their text."""
    default: tuple[str, ...] = ()
    """What the list holds while no file states it."""
    start: str = ""
    """The folder from which the list's paths count, if not the project's."""


class Scope(NamedTuple):
    """Where a host looks, in a project or for a user.

    A project's paths are relative. A user's start with `~`, or with `${VARIABLE:-default}` for a host's override.
    """

    skills: tuple[str, ...]
    """Best first."""
    servers: tuple[str, ...]
    """Config files. The first that exists is used, or else the first. Without any, a project's go into the user's."""
    commands: str | None = None
    agents: str | None = None
    rules: str | RuleSetting | None = None
    """A folder, or a setting."""
    joined_rules: str | None = None
    """For a host with neither: a file of instructions that it reads beside the usual one. That gets all rules."""
    excluded_rules: tuple[str, tuple[str, ...]] | None = None
    """A private config file, and the key of its list of patterns for the rules that it is not to load."""
    other_rules: str | None = None
    """Another host's folder of rules, which it reads too."""
    hooks: str | None = None
    """The JSON file that lists its hooks."""
    committed_hooks: str | None = None
    """If that one is private: the file whose hooks a fresh clone has."""
    hook_scripts: str | None = None
    """The folder for its dialect's `script`."""
    personal_servers: tuple[str, tuple[str, ...]] | None = None
    """A config file that git does not track, and the key under which it takes servers for this project alone."""
    private: tuple[str, ...] = ()
    """Its config files that are kept out of git."""
    grants: str | None = None
    """The JSON file that lists the folders which it may read without asking."""
    read_instead: str | None = None
    """A JSON file that it reads only while the first of `servers` is absent."""

    more_servers: str | None = None
    """A folder in which it reads every config file."""
    plugin_settings: tuple[str, ...] = ()
    """The JSON files in which its own installer enables plugins."""
    packages_folder: str | None = None
    """Where its own installer puts packages that `import` does not take."""
    packages_key: tuple[str, ...] = ()
    """Or the table in which that lists them, in the first of `servers`."""

    def config_files(self) -> list[str]:
        files = [*self.servers, self.grants, self.hooks, self.committed_hooks]
        if isinstance(self.rules, RuleSetting):
            files.append(self.rules.file)
        if self.personal_servers:
            files.append(self.personal_servers[0])
        return [file for file in files if file]

    @property
    def takes_rules_as_prose(self) -> bool:
        return isinstance(self.rules, RuleSetting) and self.rules.key[-1].endswith(PROSE_MARK)

    @property
    def takes_rules_as_file(self) -> bool:
        return isinstance(self.rules, RuleSetting) and not self.takes_rules_as_prose

    def folders(self) -> list[str]:
        """The folders that get links or copies."""
        folders = (*self.skills, self.commands, self.agents, self.rules, self.hook_scripts)
        return [folder for folder in folders if isinstance(folder, str)]


class NpmPackage(NamedTuple):
    name: str
    needs_scripts: bool = False
    """Whether its program is there only once its install script has run."""


class Host(NamedTuple):
    name: str
    program: str
    project: Scope
    user: Scope
    signs: tuple[str, ...]
    """Files that show that a project, or a user, works with it."""
    aliases: tuple[str, ...] = ()
    package: NpmPackage | None = None
    """Where an image gets its program."""
    program_is_a_sign: bool = True
    """Whether its program on PATH shows that too. Not if others have that name, or if it serves more than an agent."""

    follows_links: bool = True
    reloads_skills: bool = False
    """Whether a running session notices a change of skills."""
    merges_skills: bool = False
    """Whether it lists a skill once, although two of its folders have it."""
    needs_ascii_names: bool = False
    """Whether it passes over a skill whose name has other letters."""
    longest_description: int | None = None
    """It drops a skill whose description is longer."""
    prefers_user_skills: bool = False
    """Whether a user's skill wins over a project's of the same name."""
    prefers_user_commands: bool = False
    """Whether a user's command, or skill, also wins over a project's command."""
    grants_key: tuple[str, ...] = ()
    ignore_file: str | None = None
    """For a host that refuses to read what git ignores: the file that makes an exception of its best skill folder."""

    command_dialect: Dialect = COMMAND_AS_SKILL
    skills_clash_with_commands: bool = False
    """Whether it renames both a skill and a command that have one name."""
    agent_dialect: Dialect | None = None
    follows_agent_links: bool = True
    subagent_step: str = ""
    """What its user has to do before it uses a project's subagents."""

    rule_dialect: RuleDialect = PLAIN_RULE
    follows_rule_links: bool = True
    reads_parents_rules: bool = False
    """Whether it also takes rules from the folders above the project."""
    hook_dialect: HookDialect | None = None
    takes_plugins: bool = False
    """Whether it loads a plugin whole from its best skill folder. Other hosts get a plugin's parts."""
    plugin_records: str = ""
    """The folder in which its own installer notes marketplaces and installed plugins."""
    built_in_marketplaces: tuple[tuple[str, str], ...] = ()
    """Their names and repositories."""
    user_only_mark: tuple[str, str] | None = None
    """The file of a skill, and the line in it, that keep the skill from the model."""
    qualifies_skills: bool = False
    """Whether it calls a skill `PLUGIN:NAME` if a plugin's manifest lies above the skill's real folder."""
    skill_switches: str = ""
    """In its `servers` files: the dotted key of a list whose items turn a skill off, by its `path` or its `name`."""
    plugins_variable: str = ""
    """The variable that names plugins for it to load, wherever it is started."""
    trusted_folders: tuple[str, str, str] | None = None
    """Its file of state, the key of the table of folders in that, and the key that says of one that it is trusted."""
    disabled_servers: tuple[str, tuple[str, ...]] | None = None
    """A project's file, and the key of its list of those servers in `servers` that the host is not to start."""
    server_lists: tuple[str, str] | None = None
    """In its `servers` files: the dotted keys of the lists of the only servers that it starts, and of those it bars."""
    shell_file_variable: str = ""
    """The variable that names, for its start-up hooks, a file which its shell reads before each command."""
    shell_variables_key: tuple[str, ...] = ()
    """The table of variables for its shell, in the first of its `servers` files."""
    shell_allow_list: Callable[[dict[str, Any]], list[str]] | None = None
    """Given one of those files' data: the patterns of the only variables that its shell gets, if that limits them."""
    servers_key: str = "mcpServers"
    entry: Callable[[Server], dict[str, Any]] = usual_entry
    expansion: Expansion = Expansion()
    is_desktop_program: bool = False
    """Whether it starts servers without the shell's PATH, and perhaps outside the project."""
    project_reference: str = ""
    """What it replaces with the project's folder, in a server's arguments."""
    merges_entries: Literal["", "loosely", "strictly"] = ""
    """Whether it merges a user's and a project's server of one name. `strictly` fails on a `url` beside a `command`."""
    fillers: tuple[tuple[str, str | int], ...] = ()
    """What a config file that we create must also say."""
    trust_step: str = ""
    """What its user has to do before it starts a project's servers."""

    start: "Callable[[TaskFarm], Start] | None" = None
    """For `run --contract`."""
    start_hides_skills: bool = False
    """Whether `start` keeps all other skills from it."""
    join_session: "Callable[[Session], Start] | None" = None
    """For `run --profile` and `try`."""
    session_takes_hooks: bool = False
    """Whether `join_session` can add hooks for events that the project's configs have no entry for."""
    ask: "Callable[[Trial], Answer] | None" = None
    """For `capstore test`."""
    converse: "Callable[[Trial], object] | None" = None
    """For `capstore test`: run one turn with the mock model, in which hooks and the shell need no consent."""
    shell_tool: tuple[str, str] = ("Bash", "command")
    """The name of its tool for shell commands, and that of the tool's argument."""
    shell_arguments: Callable[[str], dict[str, Any]] | None = None
    """All of that tool's arguments for a command, if they are more than its text and a description."""

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        tool, argument = self.shell_tool
        if self.shell_arguments:
            return tool, self.shell_arguments(command)
        return tool, {argument: command, "description": "A trial"}


def desktop_settings(program: str) -> str:
    """The folder in which a desktop program keeps its user's settings."""
    if sys.platform == "darwin":
        return f"~/Library/Application Support/{program}"
    return f"${{XDG_CONFIG_HOME:-~/.config}}/{program}"


@contextmanager
def hosts_at_home_in(folder: str) -> Iterator[None]:
    """Meanwhile, all of a user's places lie below this folder. HOME stays, since git and npm need it for fetching."""
    token = _STAND_IN_HOME.set(folder)
    try:
        yield
    finally:
        _STAND_IN_HOME.reset(token)


def expand_place(place: str) -> str:
    home = _STAND_IN_HOME.get()
    if place.startswith("${"):
        choice, _, rest = place[2:].partition("}")
        variable, _, default = choice.partition(":-")
        if home:
            return expand_place(default) + rest
        return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)) + rest
    if home and place.startswith("~"):
        return home + place[1:]
    return os.path.expanduser(place)
