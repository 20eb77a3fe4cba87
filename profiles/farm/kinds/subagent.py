"""A subagent: a file under `agents/`, in each host's dialect."""

from capstore.profiles.farm.member import MemberDraft
from capstore.profiles.farm.prompts import place_prompt
from capstore.profiles.hosts.table import AGENT_DIALECTS
from capstore.resolver.capabilities.native_parts import subagent_settings


def place(draft: MemberDraft) -> None:
    prompt = place_prompt(draft, "agents", [AGENT_DIALECTS[name] for name in draft.settings.agent_dialects])
    if not subagent_settings(prompt.fields):
        draft.member["inherits_settings"] = True
