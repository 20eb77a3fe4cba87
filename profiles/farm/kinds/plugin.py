"""A plugin: its folder under `share/`, and its programs. Its other parts are members of their own.

Any other bundle places nothing, since the lock lists its members.
"""

from capstore.profiles.farm.member import MemberDraft
from capstore.profiles.farm.programs import runnable
from capstore.store.tree import EXECUTABLE, join


def place(draft: MemberDraft) -> None:
    pin, member = draft.pin, draft.member
    if pin.plugin is None:
        return
    draft.share()
    if pin.format:  # Its own tool would not put `bin/` on the PATH.
        return
    for path in (f"bin/{name}" for name in draft.names("bin")):
        if file := draft.file(path):
            program = runnable(draft, path) if file.kind == EXECUTABLE else None
            member["links"][path] = program or join(member["path"], path)
    is_linked_whole = draft.file("SKILL.md") and not draft.names("skills")  # A host can then load all of it.
    if not draft.is_new or is_linked_whole or pin.native:
        return
    for part, what in {"hooks": "hooks", "lsp": "language servers"}.items():
        if names := pin.plugin.get(part):
            draft.events.warn(
                f"the plugin `{pin.name}` has {what}, which are not activated: {', '.join(names)};"
                f" `capstore info {pin.name}` says how to turn them on"
            )
