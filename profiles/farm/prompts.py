"""Reading a command or subagent, and writing it in each dialect that the project's hosts need."""

import os
from collections.abc import Iterable
from functools import partial

from capstore.profiles.farm.member import MemberDraft
from capstore.profiles.hosts.dialects import Dialect, Prompt
from capstore.resolver.capabilities.frontmatter import read_document, render_document
from capstore.resolver.capabilities.plugin_parts import SUBAGENT
from capstore.schemas.errors import BadInput
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.text import MANIFEST_LIMIT, check_size, decode
from capstore.schemas.toml import parse_toml, toml_table
from capstore.store.listing import digest
from capstore.store.tree import File, Files, literal

CONVERTER = "dialect-1"


def place_prompt(draft: MemberDraft, section: str, dialects: Iterable[Dialect]) -> Prompt:
    pin, member = draft.pin, draft.member
    name, prompt = draft.shown_name, _prompt_of(draft)
    member["description"] = prompt.description[:200]
    if pin.editable:
        draft.events.warn(
            f"hosts get `{pin.name}` in their own dialects, so they see an edit of it only after `capstore sync`"
        )
    for dialect in dialects:
        folder, entry = f"{section}/{dialect.name}", name + dialect.suffix
        inputs = {"name": name, "dialect": folder, "prompt": digest(repr(prompt).encode())}
        address = draft.derive(CONVERTER, inputs, partial(render_prompt, dialect, name, prompt))
        member["links"][f"{folder}/{entry}"] = f"{address}/{entry}"
    return prompt


def read_prompt(file: File, where: str, description: str | None) -> Prompt:
    if where.lower().endswith(".toml"):
        check_size(file.size, MANIFEST_LIMIT, where)
        data = parse_toml(decode(file.read(), where), where)
        if not isinstance(data.get("prompt"), str):
            raise BadInput(f"{where} has no `prompt`", hint='give its text as prompt = "…"')
        body = data["prompt"].replace("{{args}}", "$ARGUMENTS")
        return Prompt(str(data.get("description") or description or ""), body, {})
    document = read_document(file, where)
    return Prompt(document.text("description") or description or document.summary(), document.body, document.fields)


def render_prompt(dialect: Dialect, name: str, prompt: Prompt) -> Files:
    fields, body = dialect.convert(name, prompt)
    if dialect.suffix.endswith(".toml"):
        return {name + dialect.suffix: literal(toml_table((), fields).encode())}
    return {name + (dialect.suffix or f"/{SKILL_FILE}"): literal(render_document(fields, body))}


def _prompt_of(draft: MemberDraft) -> Prompt:
    pin = draft.pin
    path = pin.entrypoint or main_text(draft)
    if path is None or (file := draft.file(path)) is None:
        raise draft.refuse(f"has no {path or pin.kind + '.md'}", "name its text as `entrypoint` in capability.yaml")
    prompt = read_prompt(file, f"{pin.origin}/{path}", pin.description)
    fields = dict(prompt.fields)
    if pin.format and pin.kind == SUBAGENT:  # A host would refuse another tool's names for its tools and model.
        fields = {}
    for key, value in fields.items():
        if isinstance(value, str):
            fields[key] = draft.rooted(value)
        elif isinstance(value, list):
            fields[key] = [draft.rooted(item) if isinstance(item, str) else item for item in value]
    return prompt._replace(body=draft.rooted(prompt.body), fields=fields)


def main_text(draft: MemberDraft) -> str | None:
    """The file with a usual name, or else the only one."""
    texts = [
        name
        for name in draft.names()
        if name.lower().endswith((".md", ".mdc", ".toml")) and name.lower() != "readme.md"
    ]
    for name in texts:
        if os.path.splitext(name)[0].lower() in (draft.pin.kind, "command", draft.pin.name.lower()):
            return name
    if len(texts) == 1:
        return texts[0]
    return None
