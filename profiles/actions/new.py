"""`new`: start a capability of one's own. What it writes works as it is, and passes `validate`."""

import json
import os
from collections.abc import Callable

from capstore.schemas.errors import BadInput, Conflict
from capstore.schemas.names import slug
from capstore.schemas.places import PLUGIN_MANIFEST
from capstore.store import disk
from capstore.store.tree import EXECUTABLE, PLAIN, literal
from capstore.store.writing import write_tree

Texts = dict[str, str]
_SERVER = '''"""An MCP server with one tool. It needs nothing but Python."""

import json
import sys

TOOLS = [
    {
        "name": "greet",
        "description": "Greet somebody by name.",
        "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
    }
]


def answer(method, params):
    if method == "initialize":
        about = {"name": "NAME", "version": "0.1.0"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": f"Hello, {params['arguments']['name']}."}]}}
    return {"error": {"code": -32601, "message": f"there is no method {method}"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
'''


def _declared(name: str, kind: str, more: str = "") -> Texts:
    text = f"name: {json.dumps(name)}\nkind: {kind}\nversion: 0.1.0\ndescription: Say in a sentence what this does.\n"
    return {"capability.yaml": text + more}


def _skill(name: str) -> Texts:
    description = "Say what this skill does, and when the agent should use it."
    return {"SKILL.md": f"---\nname: {json.dumps(name)}\ndescription: {description}\n---\nWrite the steps here.\n"}


def _inside(folder: str, texts: Texts) -> Texts:
    return {f"{folder}/{path}": text for path, text in texts.items()}


def _hook(name: str) -> Texts:
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "./start.sh"}]}]}}
    script = '#!/bin/sh\n# The event comes as JSON on stdin.\necho "The model reads this as a session starts."\n'
    return _declared(name, "hook") | {"hooks.json": json.dumps(hooks, indent=2) + "\n", "start.sh": script}


def _bundle(name: str) -> Texts:
    member = slug(f"{name[:50]}-skill")
    members = f"capabilities:\n  - {{name: {member}, source: ./{member}}}\n"
    return _declared(name, "bundle", members) | _inside(member, _skill(member))


def _plugin(name: str) -> Texts:
    manifest = {"name": name, "version": "0.1.0", "description": "Say in a sentence what this does."}
    return {PLUGIN_MANIFEST: json.dumps(manifest, indent=2) + "\n"} | _inside("skills/first", _skill("first"))


def _server(name: str) -> Texts:
    launch = "mcp:\n  command: python3\n  args: [server.py]\n"
    return _declared(name, "mcp-server", launch) | {"server.py": _SERVER.replace("NAME", name)}


def _with_text(kind: str, file: str, text: str) -> Callable[[str], Texts]:
    return lambda name: _declared(name, kind) | {file: text}


STARTERS: dict[str, Callable[[str], Texts]] = {
    "skill": _skill,
    "mcp-server": _server,
    "tool": lambda name: _declared(name, "tool") | {f"bin/{name}": '#!/bin/sh\necho "Hello, ${1:-world}."\n'},
    "prompt": _with_text("prompt", "prompt.md", "Write the request here. It is about $ARGUMENTS.\n"),
    "workflow": _with_text("workflow", "workflow.md", "1. Write the first step here. It is about $ARGUMENTS.\n"),
    "rule": _with_text("rule", "rule.md", "Write here what the agent should always keep to.\n"),
    "hook": _hook,
    "bundle": _bundle,
    "plugin": _plugin,
    "template": _with_text("template", "template.md", "Write the text to start from here.\n"),
    "connector-pack": _with_text("connector-pack", "connectors.json", "{}\n"),
    "resource": _with_text("resource", "notes.md", "Put the files that agents should look up beside this one.\n"),
}


def start_capability(kind: str, folder: str, *, dry_run: bool = False) -> list[str]:
    """Write a new folder, whose last step is the capability's name. Returns its files."""
    folder = os.path.normpath(folder)
    name = os.path.basename(folder)
    if not name or slug(name) != name:
        hint = f"use small letters, digits and `-`, such as `{slug(name) or 'my-name'}`"
        raise BadInput(f"{name!r} is not a name that every host takes", hint=hint)
    if os.path.lexists(folder):
        raise Conflict(f"{folder} already exists", hint="choose another name", code="exists")
    texts = STARTERS[kind](name)
    if not dry_run:
        files = {path: literal(text.encode(), _kind_of(text)) for path, text in texts.items()}
        os.makedirs(os.path.dirname(folder) or ".", exist_ok=True)
        staged = disk.beside(os.path.abspath(folder), disk.random_name())
        write_tree(files, staged, writable=True)
        disk.publish_tree(staged, os.path.abspath(folder))
    return [f"{folder}/{path}" for path in sorted(texts)]


def _kind_of(text: str) -> str:
    if text.startswith("#!"):
        return EXECUTABLE
    return PLAIN
