"""A tool: its programs under `bin/`."""

from capstore.profiles.farm.launchers import LAUNCHER, launcher_with_path
from capstore.profiles.farm.member import MemberDraft
from capstore.profiles.farm.programs import OWN_PYTHON, command_line, programs_of, runnable
from capstore.resolver.trust.recorded import has_programs
from capstore.store.listing import address_of
from capstore.store.tree import EXECUTABLE


def place(draft: MemberDraft) -> None:
    pin, member = draft.pin, draft.member
    programs = programs_of(draft)
    python = None
    if pin.ecosystem == "pypi":
        python = programs.pop(OWN_PYTHON, None)
    if len(programs) == 1 and not draft.names("bin") and not pin.is_package:
        programs.setdefault(pin.name, next(iter(programs.values())))
    if "path_folders" in member:
        member["links"] |= _in_its_environment(draft, programs)
    else:
        links = {f"bin/{name}": runnable(draft, path, python) for name, path in programs.items()}
        member["links"] |= {place: program for place, program in links.items() if program}
    if not has_programs(member):
        draft.events.warn(f"the tool `{pin.name}` has no program: no `entrypoint`, bin folder or executable file")
    draft.share()


def _in_its_environment(draft: MemberDraft, programs: dict[str, str]) -> dict[str, str]:
    folders, files = draft.member["path_folders"], {}
    for name, path in programs.items():
        words, file = command_line(draft, [path]), draft.file(path)
        if file and (file.kind == EXECUTABLE or len(words) > 1):
            files[f"bin/{name}"] = launcher_with_path(folders, words)
    if not files:
        return {}
    address = draft.derive(LAUNCHER, {"launchers": address_of(files)}, lambda: files)
    return {place: f"{address}/{place}" for place in files}
