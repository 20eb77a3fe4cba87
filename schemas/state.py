"""The plain JSON records of a checkout: farms, generations, receipts and the journal.

The quickest commands read these, so they are typed dicts and need nothing but `json`.
"""

from typing import Any, Literal, NotRequired, TypedDict

VERSION = 1
DEFAULT_PROFILE = "default"


class Supply(TypedDict, total=False):
    """What a built object offers to a process. The values are store paths, unless said otherwise."""

    conda: str  # A folder of programs.
    runtime: str  # `node` or `python`, if those programs are that.
    sites: list[str]  # Folders to import Python from. The first holds the installed packages.
    series: str  # The version of Python that they are for.
    entry_points: dict[str, str]  # Launchers that are in no installed package's metadata, by name.
    modules: str  # The folder that holds node_modules.
    bin: dict[str, str]  # The programs in that, by name.


class Member(TypedDict):
    """One capability as a farm holds it. Store paths are relative to the folder of objects."""

    name: str
    kind: str
    version: str | None
    label: str
    hash: str | None
    path: str
    source: str
    description: str
    key: str  # Digest of all that the member was made from: an equal key means an equal member.
    objects: list[str]
    links: dict[str, str]  # Path in the farm -> store path.
    launch: NotRequired[list[str]]  # A server's command line.
    remote: NotRequired[dict[str, Any]]
    variables: NotRequired[dict[str, list[str]]]
    health: NotRequired[list[str]]
    patience: NotRequired[int]
    lenient: NotRequired[bool]  # A plugin's server: if it cannot start, the rest is still wanted.
    python: NotRequired[str]  # The version that it was built for.
    supply: NotRequired[Supply]  # For a support.
    shell: NotRequired[str]  # For one support of a farm: the agent's shell, which is among its objects.
    prefix: NotRequired[str]  # The link in this store that its files name as their place.
    path_folders: NotRequired[list[str]]  # What comes first on its PATH.
    copied: NotRequired[list[str]]  # For a writable server or hook: those of its objects that it gets a copy of.
    packages: NotRequired[list[str]]  # Those that it has beside its own, as `pypi:NAME`.
    confine: NotRequired[dict[str, Any]]
    scope: NotRequired[dict[str, str]]  # For a rule that is not always on: its `paths` or `request`, in words.
    inherits_settings: NotRequired[bool]  # A subagent that chooses no model and has no limits on tools.
    handlers: NotRequired[list[dict[str, Any]]]  # A hook's, as they run. Each has a `key` and a `summary`.
    reads_transcript: NotRequired[bool]  # A hook whose command or script mentions the session's transcript.
    writes_inside: NotRequired[str]  # For a hook: the script that seems to write into its own folder.
    data: NotRequired[str]  # The name of its data folder.
    # What policy and contracts go by.
    provides: NotRequired[list[str]]
    requires: NotRequired[list[str]]
    depends: NotRequired[list[str]]
    permissions: NotRequired[list[str]]
    phases: NotRequired[list[str]]
    task_shapes: NotRequired[list[str]]
    intents: NotRequired[list[str]]
    channel: NotRequired[str]
    catalog: NotRequired[str]
    editable: NotRequired[bool]
    personal: NotRequired[bool]  # It comes from the personal layer.
    varies: NotRequired[bool]  # A rule that not every profile has, so that no tracked file can hold it.
    inherited_from: NotRequired[str]  # The project above that it comes from, and in which it starts.
    part_of: NotRequired[str]  # Its plugin.
    part: NotRequired[str]  # How a manifest's `without` names it, if that is not plain from its kind and name.
    native: NotRequired[str]  # For a native plugin and its parts: what Claude calls it.
    native_only: NotRequired[list[str]]  # What of it only a host that takes plugins gets, in words.
    faults: NotRequired[list[str]]  # For a native plugin: why each part that could not be read is left out.
    is_package: NotRequired[bool]
    """Set for a part that has the name of another tool's package, and so also stands for that."""
    references: NotRequired[dict[str, str]]  # For a plugin's hooks: other hosts' names for the plugin's parts.
    needs: NotRequired[list[str]]
    approvals: NotRequired[dict[str, str]]
    platforms: NotRequired[list[str]]
    runtimes: NotRequired[dict[str, str]]
    optional_runtimes: NotRequired[dict[str, str]]


class Change(TypedDict):
    action: Literal["added", "removed", "changed"]
    name: str
    profile: str
    old: str | None
    new: str | None
    note: str


class ListedServer(TypedDict):
    """A server as a host's config names it."""

    name: str
    variables: list[str]
    remote: NotRequired[dict[str, Any]]  # Without this, its entry is `mcp-run`.
    native: NotRequired[bool]  # A host that takes plugins finds it in its plugin.
    unapproved: NotRequired[bool]  # Its entry may stay in a file that has it, but is not written.


class Shared(TypedDict):
    """What goes into files that git tracks. It is the same for every profile, and owes nothing to personal choices."""

    servers: list[ListedServer]
    has_skills: bool
    has_rules: bool
    common_rule_names: list[str]  # Those that every profile has.
    common_rules: str  # Their text, if a host's config takes rules as prose.
    has_varying_rules: bool


class Wiring(TypedDict):
    """The manifest's settings that decide what goes where."""

    hosts: list[str]
    link_mode: str
    read_grants: bool
    tracked_grants: NotRequired[list[str]]  # Hosts' files for read grants that git tracks, and that so get none.
    hook_events: NotRequired[list[str]]  # Those that the hooks of any profile are for.
    plugin_events: NotRequired[list[str]]  # Likewise for the hooks of plugins.
    parents: NotRequired[list[str]]  # The ways up to the projects that it inherits from.
    vendored: NotRequired[str]  # The farm whose files are committed: the team's default profile.
    auto_sync: NotRequired[bool]
    environments: NotRequired[bool]  # Whether programs have theirs. Only earlier releases' lack it.
    shell: NotRequired[Literal["team", "personal"]]  # Whose capabilities have programs for the agent's shell.
    personal: NotRequired[bool]  # Whether there is a personal layer.
    personal_events: NotRequired[list[str]]  # Those that its hooks are for.
    shared: NotRequired[Shared]  # Absent if any profile's own members say the same.


class Environment(TypedDict):
    """A manifest and lock, made ready on this machine."""

    files: str | None  # The object that holds the two files.
    farms: dict[str, str | None]  # Profile -> farm; None if not all of it has been fetched.
    wiring: Wiring
    live: bool  # Whether a local folder can change the farms while the two files stay the same.


class Review(TypedDict):
    """What the files of a generation's members need approved, beyond what each member names itself."""

    approvals: dict[str, dict[str, dict[str, str]]]  # Profile -> a member's key -> approvals.
    unapproved: list[str]  # Profiles that were fetched without being approved.
    skipped: NotRequired[list[str]]  # What `sync --skip-untrusted` has left out.


class Generation(Environment):
    number: int
    parent: int | None
    time: int
    command: str
    profile: str
    changes: list[Change]
    # Generations of one lineage differ only by capstore's own edits of the manifest and lock, so rollback may
    # restore those files among them. `base` holds the files as the user last left them, before the lineage began.
    lineage: int
    base: str | None
    review: NotRequired[Review]  # The first release made none.


class Copy(TypedDict):
    source: str
    digest: str


class ConfigEntry(TypedDict):
    key: list[str]
    value: Any


class Config(TypedDict):
    """What is ours in somebody else's file."""

    format: str
    entries: list[ConfigEntry]
    made: list[list[str]]  # Containers that we had to make; the empty key stands for the file.


class Displaced(TypedDict):
    """Entries of the user's that ours replaced. The backup holds the whole file."""

    keys: list[list[str]]
    after: str  # Digest of the file as we left it.
    receipt: Config


class Backup(TypedDict):
    path: str
    saved: str
    since: int  # A rollback to this generation, or to an older one, restores it.
    copy: Copy | None  # Its receipt, if it was an edited copy of ours.
    config: NotRequired[Displaced]


class Receipts(TypedDict):
    """What capstore owns outside its state folder. Paths are relative to the project."""

    links: list[str]  # Folders. A link in one of them is ours if it points through `current`.
    copies: dict[str, Copy]
    configs: dict[str, Config]
    folders: list[str]  # Folders that we made, and remove once they are empty.
    backups: list[Backup]
    newest: int
    held: bool  # A rollback left the manifest and lock ahead of the active generation.


class Operation(TypedDict):
    id: int
    kind: str
    depends_on: list[int]
    rollback_class: Literal["none", "discard", "undo", "commit"]
    path: str
    summary: str
    arguments: dict[str, Any]


class Journal(TypedDict):
    id: str
    command: str
    operations: list[Operation]
    receipts: Receipts
    trust: NotRequired[dict[str, str]]  # The approvals that become true with the commit, as files.


def passed_variables(member: Member) -> list[str]:
    """The names of the user's variables that a member gets, needed or optional."""
    variables = member.get("variables", {})
    return [*variables.get("need", ()), *variables.get("pass", ())]
