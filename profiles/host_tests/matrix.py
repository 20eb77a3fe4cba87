"""One trial per host: install into a throwaway project, ask the host, roll back, and ask again."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Literal, NamedTuple

from capstore.profiles.actions.add import add
from capstore.profiles.actions.rollback import rollback
from capstore.profiles.change.files import active_profile, manifest_of, read_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.layers import flattened, stack_of
from capstore.profiles.change.lock import Locked, lock
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.stages import activate
from capstore.profiles.change.state import changing, looking, read_only_state
from capstore.profiles.hooks.dispatch import LOG
from capstore.profiles.host_tests.lent_files import lend_named_files
from capstore.profiles.host_tests.mock_model import ToolCall
from capstore.profiles.host_tests.verdicts import Sighting, needs_a_turn, verdict_on
from capstore.profiles.hosts.host import Answer, Host, hosts_at_home_in
from capstore.profiles.hosts.table import HOSTS, host_names
from capstore.profiles.project.generations import current_generation, current_number
from capstore.profiles.project.inventory import installed_members
from capstore.profiles.project.project import Options, Project
from capstore.profiles.sandbox.bubblewrap import obstacle
from capstore.profiles.wiring.rules import plain_rules
from capstore.resolver.requests.choice import Choice
from capstore.resolver.trust.ledger import Trust
from capstore.resolver.trust.recorded import recorded_approvals
from capstore.schemas.errors import BadInput, CapstoreError
from capstore.schemas.events import Events
from capstore.schemas.places import MANIFEST, STATE_FOLDER
from capstore.schemas.state import Member, passed_variables
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.facts import find_program, own_command
from capstore.store.objects import Store
from capstore.store.tree import walk

_PATIENCE = 180
_NO_NETWORK = ("--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent")


class Cell(NamedTuple):
    capability: str
    host: str
    result: Literal["passed", "failed", "skipped"]
    detail: str


class OnlyWarnings(Events):
    """Passes on only warnings. Notes about a throwaway project would only confuse."""

    def __init__(self, events: Events) -> None:
        self._events = events

    def warn(self, message: str) -> None:
        self._events.warn(message)


def try_hosts(
    project: Project, options: Options, source: str | None, named: Sequence[str], *, isolated: bool = True
) -> list[Cell]:
    """Try a source in each host or, without one, the project's active profile."""
    if isolated and (missing := obstacle()):
        raise BadInput(
            f"the hosts cannot be cut off the network: {missing.cause}",
            hint=f"{missing.remedy}, or pass --allow-network",
        )
    # The project's own capabilities need the same approvals as in the project.
    with looking(project, options) as state, open_sources(state, manifest_of(state, state.texts)):
        trust = state.trust
    top = os.path.realpath(tempfile.mkdtemp(prefix="capstore-test-"))
    try:
        cells: dict[str, list[Cell]] = {host: [] for host in host_names(named, "--host") or HOSTS}
        inner = options._replace(trust=True)
        # Some warnings come only with the first install, and those for a host that is not asked are not shown.
        for host in sorted(cells, key=lambda host: bool(_why_not_asked(HOSTS[host]))):
            os.makedirs(f"{top}/{host}/project")
            os.makedirs(f"{top}/{host}/home")
            is_asked = not _why_not_asked(HOSTS[host])
            events = OnlyWarnings(project.events) if is_asked else Events()
            scratch = Project(f"{top}/{host}/project", Store(f"{top}/store", events))
            with hosts_at_home_in(f"{top}/{host}/home"):  # Some take a project's servers only in their user's file.
                lent = []
                if source is None:
                    lent = lend_named_files(scratch, project)
                _install(scratch, project, options._replace(health=options.health and is_asked), source, host, trust)
                if is_asked:
                    project.events.note(f"asking {host}, which can take a minute")
                cells[host] = try_host(scratch, inner, host, required=bool(named), isolated=isolated, lent=lent)
        trust.save()
        return [cell for of_host in cells.values() for cell in of_host]
    finally:
        disk.remove(top)


def all_of(source: str) -> Choice:
    if source.startswith(("npm:", "pypi:")):  # As a tool, no host would load it.
        return Choice(all=True, kind="mcp-server")
    return Choice(all=True)


def worth_a_row(members: list[Member]) -> list[Member]:
    """Runtimes and further packages are there only for the others."""
    return [member for member in members if "supply" not in member]


def ask_host(
    host: str,
    folder: str,
    variables: dict[str, str],
    *,
    isolated: bool = True,
    through: Sequence[str] = (),
    call: ToolCall | None = None,
) -> Answer:
    """What the host has loaded or, with a `call` for the model to make, what it sends the model in one turn."""
    question = ""
    if call:
        question = json.dumps(call)
    command = [sys.executable, "-P", "-m", "capstore.profiles.host_tests.ask", host, question, *through]
    if isolated:
        command = ["bwrap", *_NO_NETWORK, *command]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise CapstoreError(f"{host} gave no answer within {_PATIENCE} s") from None
    if done.returncode:
        raise CapstoreError(f"{host} could not be asked: {' '.join(done.stderr.split())[-400:]}")
    return dict(json.loads(done.stdout))


def _install(scratch: Project, project: Project, options: Options, source: str | None, host: str, trust: Trust) -> None:
    """Install into the throwaway project. It gets no read grants, so nothing outside it is written."""
    if source is not None:
        disk.write(scratch.path(MANIFEST), f'hosts = ["{host}"]\nread-grants = false\n'.encode())
        add(scratch, options._replace(trust=True), [source], all_of(source))
        return
    own = read_only_state(project)
    files = read_files(own).with_edits({("hosts",): [host], ("read-grants",): False, ("auto-sync",): False})
    if files.manifest.link_mode == "vendor":
        files = files.with_edits({("link-mode",): "copy"})
    if files.texts.others:
        files = flattened(stack_of(own, files).whole, [host], project.root)
    intent = Intent("edit", active_profile(own, files.manifest))
    with (
        changing(scratch, options, trust) as state,
        open_sources(state, files.manifest, base=project.root, texts=own.texts) as pinner,
    ):
        locked = Locked(files)
        if not own.texts.others:
            locked = lock(state, pinner, files)
        activate(state, pinner, locked, intent)
    # The user's store has approved them, but it is the throwaway one that `mcp-run` and `hook-run` will ask.
    inherited = Trust(scratch.store, ask=False)
    inherited.grant(recorded_approvals(current_generation(scratch), installed_members(scratch)))
    inherited.save()


def try_host(
    scratch: Project, options: Options, host: str, *, required: bool, isolated: bool, lent: Sequence[str] = ()
) -> list[Cell]:
    """Ask a host about all that a throwaway project has. Its home is the folder `home` beside that project."""
    members = worth_a_row(installed_members(scratch))
    if cause := _why_not_asked(HOSTS[host]):
        if required:
            return [Cell(member["name"], host, "failed", cause) for member in members]
        return [Cell(member["name"], host, "skipped", cause) for member in members]
    passed_on = [name for member in members for name in passed_variables(member)]
    variables = {name: os.environ[name] for name in (*passed_on, "LANG") if name in os.environ} | {
        "HOME": os.path.normpath(f"{scratch.root}/../home"),
        "PATH": os.pathsep.join([os.path.dirname(own_command()[0]), *os.get_exec_path()]),
        "CAPSTORE_HOME": scratch.store.home,
    }
    ours = {path for path, _ in walk(scratch.root, lambda _, name: name == STATE_FOLDER)} - {MANIFEST, *lent}
    try:
        installed = _sighting(scratch, HOSTS[host], members, variables, isolated=isolated)
        rollback(scratch, options, 0)
        removed = _sighting(scratch, HOSTS[host], members, variables, isolated=isolated)
    except CapstoreError as error:
        return [Cell(member["name"], host, "failed", error.message) for member in members]
    left = sorted(path for path in ours if os.path.lexists(scratch.path(path)))
    cells = []
    for member in members:
        result, detail = verdict_on(member, HOSTS[host], scratch.store, installed, removed)
        if result == "passed" and left:
            result, detail = "failed", f"left after removal: {', '.join(left)}"
        cells.append(Cell(member["name"], host, result, detail))
    return cells


def _sighting(
    scratch: Project, host: Host, members: list[Member], variables: dict[str, str], *, isolated: bool
) -> Sighting:
    """Ask the host whatever shows these members."""
    answer: Answer = {}
    log = os.path.normpath(f"{scratch.root}/../hooks-{current_number(scratch)}.log")
    if not all(map(needs_a_turn, members)):
        answer |= ask_host(host.name, scratch.root, variables, isolated=isolated)
    if any(map(needs_a_turn, members)):
        call = host.shell_call("true")
        answer |= ask_host(host.name, scratch.root, variables | {LOG: log}, isolated=isolated, call=call)
    hook_runs = [json.loads(line) for line in (read_text(log) or "").splitlines()]
    return Sighting(answer, hook_runs, plain_rules(installed_members(scratch), scratch.store.path))


def _why_not_asked(host: Host) -> str | None:
    if host.ask is None:
        return "capstore has no way to ask it"
    if not find_program(host.program):
        return f"`{host.program}` is not installed"
    return None
