"""`capstore verify`."""

from capstore.cli.invocation import READS, Invocation, command
from capstore.schemas.text import count
from capstore.store.verify import Damage, verify_store


@command("verify", *READS, example="capstore verify")
def verify_command(call: Invocation) -> int:
    """Hash every object, and name each changed, added or missing file. Exit 1 if there is one."""
    checked, damages = verify_store(call.store)
    if not call.terminal.document({"ok": not damages, "objects": checked, "damaged": damages}):
        show_damage(call, damages)
        call.terminal.say(f"Checked {count(checked, 'object')}: {len(damages) or 'none'} damaged.")
        call.terminal.hint("`capstore repair` restores them" * bool(damages))
    return int(bool(damages))


def show_damage(call: Invocation, damages: list[Damage], prefix: str = "") -> None:
    for damage in damages:
        origin = f" ({damage['origin']})" if damage["origin"] else ""
        call.terminal.out(f"{prefix}{damage['address'][:16]}{origin}: {damage['problem']}", "yellow")
        for path, state in damage["files"].items():
            call.terminal.out(f"  {state:8} {path}")
