"""Codex. It has no commands, so it gets prompts as skills."""

import json
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from capstore.profiles.configs import text_block
from capstore.profiles.configs.formats import look_up
from capstore.profiles.hosts.dialects import Converted, Dialect, Prompt, heading
from capstore.profiles.hosts.entries import Server, Unsupported, filled
from capstore.profiles.hosts.hook_dialects import PATIENCE, Forms, HookDialect, same_names, specific, usual_replies
from capstore.profiles.hosts.host import Answer, Host, NpmPackage, RuleSetting, Scope, Start
from capstore.schemas.expansion import Expansion

if TYPE_CHECKING:
    from capstore.profiles.hosts.session import Session
    from capstore.profiles.hosts.task_farm import TaskFarm
    from capstore.profiles.hosts.trial import Trial


_HOME = "${CODEX_HOME:-~/.codex}"
# It reads one file of instructions in each folder, and that is the project's own AGENTS.md.
_INSTRUCTIONS = ('developer_instructions""',)
_TAKE_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart")
# Codex gives a server little but HOME and PATH, and the launcher has to find the store.
_OURS = ("CAPSTORE_HOME", "CAPSTORE_CONTRACT", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def _subagent(name: str, prompt: Prompt) -> Converted:
    return Converted(heading(name, prompt) | {"developer_instructions": prompt.body})


def _hook_entry(command: str, event: str) -> dict[str, Any]:
    handler: dict[str, Any] = {"type": "command", "command": command, "timeout": PATIENCE}
    if event == "SessionEnd":
        handler["timeout"] = 3  # The most that it allows.
    if event in _TAKE_CONTEXT:
        handler["additionalContextLimit"] = 0  # No limit. Otherwise it cuts the text.
    return {"hooks": [handler]}


def _replies(event: str) -> Forms:
    """Its forms. It lets a tool run if the reply has a key or value that it does not support."""
    forms = usual_replies(event)
    if event not in _TAKE_CONTEXT:
        del forms["context"]
    if event == "PreToolUse":
        forms["input"] = specific(event, permissionDecision="allow", updatedInput=None)
        return {outcome: forms[outcome] for outcome in ("block", "input", "context", "message")}
    if event == "PermissionRequest":
        del forms["stop"]
    return forms


def _start(task: "TaskFarm") -> Start:
    """Start it with the task's servers, and with all other skills and servers turned off by name."""
    settings = {
        "skills.config": [{"name": name, "enabled": False} for name in task.other_skills(HOST)],
        "skills.bundled.enabled": False,
        "mcp_servers": _turned_off(task, task.other_servers(HOST)) | task.entries(HOST),
    }
    return _with_settings(settings)


def _join_session(session: "Session") -> Start:
    """Override single settings. It has none for a further folder of skills, so its instructions name those."""
    task = session.task
    users, projects = task.config(HOST.user.servers[0]), task.config(HOST.project.servers[0])
    gone = session.gone("skills") | session.gone("commands/skill")
    paths = [f"{folder}/SKILL.md" for folder in gone.values()]
    paths += [f"{task.project.root}/{folder}/{name}/SKILL.md" for name in gone for folder in HOST.project.skills]
    off = [{"path": path, "enabled": False} for path in paths if os.path.exists(path)]
    key = "developer_instructions"
    own_words = text_block.with_block(projects.get(key, ""), "rules", None) or users.get(key, "")
    texts = [own_words, session.rules, _list_of_skills(session)]
    session.cannot_hide("subagents", session.gone("agents/codex"))
    settings = {
        "skills.config": [*users.get("skills", {}).get("config", ()), *off],
        "mcp_servers": _turned_off(task, session.idle_servers) | task.entries(HOST),
        key: "\n\n".join(filter(None, texts)),
    }
    if agents := session.added("agents/codex"):
        settings["agents"] = {name.removesuffix(".toml"): {"config_file": path} for name, path in agents.items()}
    return _with_settings(settings)


def _list_of_skills(session: "Session") -> str:
    from capstore.resolver.capabilities.finder import skills_in  # noqa: PLC0415 - quick commands load every host

    session.link("skills", "skills")
    session.link("commands/skill", "skills")
    folder = f"{session.task.folder}/skills"
    lines = [
        f"- {name}: {' '.join((skill.description or name).split())} (file: {folder}/{name}/SKILL.md)"
        for name, skill in sorted(skills_in(folder).items())
    ]
    if not lines:
        return ""
    session.task.project.events.note(
        "codex is told of the profile's skills in its instructions; /skills does not list them"
    )
    return "\n".join(
        ["More skills. Before a task that fits one, or that names it, read its file and follow it.", *lines]
    )


def _turned_off(task: "TaskFarm", names: list[str]) -> dict[str, Any]:
    """Entries that disable servers. One with nothing but `enabled` is an error if the project's file is not read."""
    known = {}
    for place in (HOST.user.servers[0], HOST.project.servers[0]):
        known.update(task.config(place).get(HOST.servers_key, {}))
    off = {}
    for name in filter(known.__contains__, names):
        address = {key: known[name][key] for key in ("command", "url") if key in known[name]}
        off[name] = address | {"enabled": False}
    return off


def _with_settings(settings: Mapping[str, object]) -> Start:
    from capstore.schemas.toml import toml_value  # noqa: PLC0415 - quick commands load every host

    arguments = []
    for key, value in settings.items():
        arguments += ["-c", f"{key}={toml_value(value)}"]
    return Start(arguments, {})


def _shell_allow_list(config: dict[str, Any]) -> list[str]:
    """It has two spellings, and holds for the variables of `set` too."""
    filters, listed = (look_up(config, ["shell_environment_policy", key]) for key in ("filters", "include_only"))
    if isinstance(filters, dict):
        return [pattern for pattern, action in filters.items() if action == "include"]
    return list(map(str, listed)) if isinstance(listed, list) else []


def _trust(trial: "Trial") -> None:
    trial.put(".codex/config.toml", f'[projects.{json.dumps(os.getcwd())}]\ntrust_level = "trusted"\n')


def _converse(trial: "Trial") -> str:
    _trust(trial)
    provider = f'model_providers.mock={{name="mock", base_url="{trial.model_url}/v1", wire_api="responses"}}'
    model = ["-m", "mock", "-c", "model_provider=mock", "-c", provider]
    consents = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
    return trial.run("codex", "exec", *model, *consents, "hi")


def _ask(trial: "Trial") -> Answer:
    _trust(trial)
    skills = re.findall(r"- ([\w.-]+): (?:(?!\\n).)*\(file: ", trial.run("codex", "debug", "prompt-input"))
    with trial.talking_to("codex", "app-server") as call:
        call("initialize", {"clientInfo": {"name": "capstore", "version": "1"}})
        thread = call("thread/start", {})["thread"]["id"]
        statuses = call("mcpServerStatus/list", {"threadId": thread})["data"]
    servers = [one["name"] for one in statuses if one.get("tools") or one.get("runtimeStatus") == "connected"]
    return {"skills": skills, "servers": servers}


def _entry(server: Server) -> dict[str, Any]:
    """A server's entry, with its variables forwarded by name, since Codex expands nothing."""
    if not server.url:
        return {"command": server.command[0], "args": server.command[1:], "env_vars": [*server.variables, *_OURS]}
    if server.transport == "sse" or "${" in server.url:
        raise Unsupported("it takes neither SSE nor a variable in a URL")
    token, named, fixed = None, {}, {}
    for header, value in server.headers.items():
        whole = re.fullmatch(r"(Bearer )?\$\{(\w+)(:-)?\}", value)
        if whole and whole[1] and header.lower() == "authorization":
            token = whole[2]
        elif whole and not whole[1]:
            named[header] = whole[2]
        elif "${" in value:
            raise Unsupported(f"it cannot mix text and a variable in the header {header}")
        else:
            fixed[header] = value
    return filled(url=server.url, bearer_token_env_var=token, env_http_headers=named, http_headers=fixed)


HOST: Host = Host(
    name="codex",
    program="codex",
    package=NpmPackage("@openai/codex"),
    aliases=("codex-cli",),
    signs=(".codex", _HOME),
    project=Scope(
        agents=".codex/agents",
        skills=(".agents/skills", ".codex/skills"),
        servers=(".codex/config.toml",),
        rules=RuleSetting(".codex/config.toml", _INSTRUCTIONS),
        hooks=".codex/hooks.json",
    ),
    user=Scope(
        agents=f"{_HOME}/agents",
        skills=("~/.agents/skills", f"{_HOME}/skills"),
        servers=(f"{_HOME}/config.toml",),
        rules=RuleSetting(f"{_HOME}/config.toml", _INSTRUCTIONS),
        hooks=f"{_HOME}/hooks.json",
        packages_key=("plugins",),
    ),
    shell_variables_key=("shell_environment_policy", "set"),
    shell_allow_list=_shell_allow_list,
    servers_key="mcp_servers",
    entry=_entry,
    merges_entries="strictly",
    expansion=Expansion(takes_cwd=True),
    trust_step="trust this folder when it asks",
    agent_dialect=Dialect("codex", ".toml", _subagent),
    follows_agent_links=False,
    qualifies_skills=True,
    skill_switches="skills.config",
    user_only_mark=("agents/openai.yaml", "allow_implicit_invocation: false"),
    hook_dialect=HookDialect(
        same_names(
            *_TAKE_CONTEXT, "PermissionRequest", "SubagentStop", "Stop", "PreCompact", "PostCompact", "SessionEnd"
        ),
        _replies,
        _hook_entry,
        lacks_tools=("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Skill"),
        step="trust capstore's entries with /hooks; until then it skips them, and says nothing",
        step_for_moved="trust those again with /hooks, and have your team do so; until then it skips them in silence",
    ),
    start=_start,
    join_session=_join_session,
    start_hides_skills=True,
    ask=_ask,
    converse=_converse,
    shell_tool=("exec_command", "cmd"),
)
