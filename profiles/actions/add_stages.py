"""The six stages of `add`."""

from collections.abc import Sequence

from capstore.profiles.change.commit import commit
from capstore.profiles.change.edits import extends_edit
from capstore.profiles.change.files import ProjectFiles, parse_files, read_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.lock import lock
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import plan
from capstore.profiles.change.realize import realize
from capstore.profiles.change.review import review
from capstore.profiles.change.select import select
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import ProjectState
from capstore.resolver.requests.choice import Choice
from capstore.schemas.errors import BadInput
from capstore.schemas.names import check_name
from capstore.schemas.state import DEFAULT_PROFILE
from capstore.store.sources.head_start import HeadStart


def run_stages(
    state: ProjectState,
    sources: Sequence[str],
    choice: Choice,
    profile: str | None,
    hosts: Sequence[str],
    extends: Sequence[str],
    head_start: HeadStart | None,
) -> Outcome:
    project, options = state.project, state.options
    files = parse_files(state, state.texts)
    if options.personal:
        files = _personal_files(state, profile, hosts)
    files, sources = _turn_on_again(files, sources)
    is_bare = profile not in (None, *files.manifest.all_profiles()) and not extends
    if profile and extends:
        files = files.with_edits(extends_edit(files.manifest, check_name(profile, "--profile"), adding=extends))
    with open_sources(state, files.manifest, is_adding=True) as pinner:
        if head_start:
            head_start.hand_over(pinner.fetcher)
        selection = select(state, pinner, files, sources, choice, profile, hosts)
        intent = Intent("add", addition=selection.addition)
        locked = lock(state, pinner, selection.files, addition=selection.addition)
        reviewed = review(state, pinner, locked, intent)
        target = realize(state, pinner, reviewed, intent)
        planned = plan(state, target, intent)
        outcome = commit(state, planned)
    for name in sorted(selection.addition.requests.keys() & set(reviewed.stack.disabled)):
        project.events.warn(f"`{name}` stays turned off for you, until `capstore add --local {name}`")
    if is_bare and files.lock.pins(DEFAULT_PROFILE):
        project.events.note(
            f"the new profile has nothing of {DEFAULT_PROFILE};"
            f" `capstore add --profile {profile} --extends {DEFAULT_PROFILE}` gives it that too"
        )
    return outcome


def _personal_files(state: ProjectState, profile: str | None, hosts: Sequence[str]) -> ProjectFiles:
    if profile or hosts:
        raise BadInput(
            "the personal layer lies on top of every profile, and has the team's hosts",
            hint="leave out --profile and --host",
            code="usage",
        )
    if state.texts.manifest is None:
        raise BadInput(
            f"a personal layer lies on top of a project, and {state.project.root} has none",
            hint="run `capstore init` first, or pass --global",
            code="no-project",
        )
    return read_files(state)


def _turn_on_again(files: ProjectFiles, typed: Sequence[str]) -> tuple[ProjectFiles, list[str]]:
    """Take the typed names out of `disable`. Also returns the other words, which are sources."""
    disabled = files.manifest.disable
    names = {name: _spellings(name).intersection(typed) for name in disabled}
    matched = {word for words in names.values() for word in words}
    if matched:
        files = files.with_edits({("disable",): [name for name in disabled if not names[name]] or None})
    return files, [word for word in typed if word not in matched]


def _spellings(disabled: str) -> set[str]:
    """The names that `list` may have shown for it. A part has its plugin's name before its own, if that clashes."""
    plugin, own = disabled.partition("/")[0], disabled.rpartition("/")[2]
    if plugin == disabled:
        return {disabled}
    return {disabled, own, f"{plugin}-{own}"}
