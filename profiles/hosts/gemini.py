"""Gemini CLI."""

import json
import os
import re
from typing import TYPE_CHECKING, Any

from capstore.profiles.hosts.dialects import PLAIN_SUBAGENT, Converted, Dialect, Prompt
from capstore.profiles.hosts.hook_dialects import PATIENCE, Forms, HookDialect, same_names, specific, usual_replies
from capstore.profiles.hosts.host import Answer, Host, NpmPackage, RuleSetting, Scope, Start, expand_place
from capstore.schemas.expansion import Expansion
from capstore.schemas.text import read_text

if TYPE_CHECKING:
    from capstore.profiles.hosts.session import Session
    from capstore.profiles.hosts.task_farm import TaskFarm
    from capstore.profiles.hosts.trial import Trial


_HOME = "${GEMINI_CLI_HOME:-~}"
_CONTEXT_FILES = ("context", "fileName?[]")
_EVENTS = same_names("SessionStart", "SessionEnd", "Notification") | {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
    "PreCompact": "PreCompress",
}
_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "write_file": "Write",
    "replace": "Edit",
    "glob": "Glob",
    "grep_search": "Grep",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "activate_skill": "Skill",
    "invoke_agent": "Agent",
}


def as_template(body: str) -> str:
    """Gemini runs `!{…}` as a shell command and reads `@{…}` as a file. In a Markdown prompt both are only text."""
    return body.replace("!{", "! {").replace("@{", "@ {").replace("$ARGUMENTS", "{{args}}")


def _command(name: str, prompt: Prompt) -> Converted:
    return Converted({"description": prompt.description or name, "prompt": as_template(prompt.body)})


def _hook_entry(command: str, event: str) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": PATIENCE * 1000}]}


def _replies(event: str) -> Forms:
    """Its forms. It has a decision `ask` too, on which it waits for ever if it has no terminal."""
    usual = usual_replies(event)
    forms = {"block": {"decision": "deny", "reason": None}, "stop": usual["stop"], "message": usual["message"]}
    if event in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        forms["context"] = specific(_EVENTS[event], additionalContext=None)
    if event == "PreToolUse":
        forms["input"] = specific(_EVENTS[event], tool_input=None)
    return forms


def _start(task: "TaskFarm") -> Start:
    """Start it with a home of its own, whose settings allow only the task's skills and servers."""
    place, entries = HOST.user.servers[0], task.entries(HOST)
    settings = task.config(place)
    settings["skills"] = settings.get("skills", {}) | {"disabled": task.other_skills(HOST)}
    settings["mcpServers"] = entries
    settings["mcp"] = settings.get("mcp", {}) | {"allowed": list(entries) or ["none"]}
    task.mirror(os.path.dirname(place), "gemini/.gemini", "settings.json", settings)
    task.link_skills("gemini/.agents/skills")
    return Start([], {"GEMINI_CLI_HOME": f"{task.folder}/gemini"})


def _join_session(session: "Session") -> Start:
    """Give it a home that stands in for the user's, with more in it."""
    task = session.task
    session.link("skills", "gemini/.gemini/skills")
    session.link("commands/gemini", "gemini/.gemini/commands")
    for name, source in session.added("agents/plain").items():
        task.copy(source, f"gemini/.gemini/agents/{name}")
    session.cannot_hide("the active version of a skill", session.replaced("skills"))
    session.cannot_hide("commands", session.gone("commands/gemini"))
    session.cannot_hide("rules", session.gone("rules/plain"))

    settings = task.config(HOST.user.servers[0])
    skills, mcp = settings.setdefault("skills", {}), settings.setdefault("mcp", {})
    skills["disabled"] = [*skills.get("disabled", ()), *session.dropped("skills")]
    mcp["excluded"] = [*mcp.get("excluded", ()), *session.idle_servers]
    settings["mcpServers"] = settings.get("mcpServers", {}) | task.entries(HOST)
    for name in session.dropped("agents/plain"):
        settings.setdefault("agents", {}).setdefault("overrides", {})[name.removesuffix(".md")] = {"enabled": False}
    for event, command in task.hook_commands(HOST).items():
        settings.setdefault("hooks", {}).setdefault(_EVENTS[event], []).append(_hook_entry(command, event))
    task.put("gemini/.gemini/settings.json", settings)
    if rules := list(session.added("rules/plain").values()):
        texts = [read_text(path) for path in (expand_place(f"{_HOME}/.gemini/GEMINI.md"), *rules)]
        task.write("gemini/.gemini/GEMINI.md", "\n".join(filter(None, texts)).encode())
    session.mirror(f"{_HOME}/.gemini", "gemini/.gemini")
    os.symlink(expand_place(f"{_HOME}/.agents"), f"{task.folder}/gemini/.agents")
    return Start([], {"GEMINI_CLI_HOME": f"{task.folder}/gemini"})


def _prepare(trial: "Trial") -> dict[str, str]:
    """Trust the project, and return the variables that lead to the mock model."""
    trial.put(".gemini/trustedFolders.json", json.dumps({os.getcwd(): "TRUST_FOLDER"}))
    return {"GEMINI_API_KEY": "dummy", "GEMINI_CLI_NO_RELAUNCH": "true", "GOOGLE_GEMINI_BASE_URL": trial.model_url}


def _converse(trial: "Trial") -> str:
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    trial.put(".gemini/settings.json", json.dumps(settings))
    return trial.run("gemini", "-m", "gemini-2.5-pro", "--yolo", "-p", "hi", **_prepare(trial))


def _ask(trial: "Trial") -> Answer:
    variables = _prepare(trial)
    return {
        "skills": re.findall(r"(?m)^(\S+) \[Enabled\]", trial.run("gemini", "skills", "list", **variables)),
        "servers": re.findall(r"(?m)^\W*(\S+): .* - Connected", trial.run("gemini", "mcp", "list", **variables)),
    }


HOST: Host = Host(
    name="gemini",
    program="gemini",
    package=NpmPackage("@google/gemini-cli"),
    aliases=("gemini-cli",),
    signs=(".gemini", "GEMINI.md", f"{_HOME}/.gemini"),
    project=Scope(
        agents=".gemini/agents",
        skills=(".agents/skills", ".gemini/skills"),
        commands=".gemini/commands",
        servers=(".gemini/settings.json",),
        rules=RuleSetting(".gemini/settings.json", _CONTEXT_FILES, default=("GEMINI.md",)),
        hooks=".gemini/settings.json",
    ),
    user=Scope(
        agents=f"{_HOME}/.gemini/agents",
        skills=(f"{_HOME}/.agents/skills", f"{_HOME}/.gemini/skills"),
        commands=f"{_HOME}/.gemini/commands",
        servers=(f"{_HOME}/.gemini/settings.json",),
        rules=RuleSetting(f"{_HOME}/.gemini/settings.json", _CONTEXT_FILES, ("GEMINI.md",), start=f"{_HOME}/.gemini"),
        hooks=f"{_HOME}/.gemini/settings.json",
        packages_folder=f"{_HOME}/.gemini/extensions",
    ),
    expansion=Expansion(("${NAME}", "${NAME:-default}", "$NAME"), takes_cwd=True),
    server_lists=("mcp.allowed", "mcp.excluded"),
    merges_skills=True,
    trust_step="start it at the project's top, and trust that folder",
    skills_clash_with_commands=True,
    ignore_file=".geminiignore",
    subagent_step="acknowledge the project's subagents when it asks",
    command_dialect=Dialect("gemini", ".toml", _command),
    agent_dialect=PLAIN_SUBAGENT,
    follows_agent_links=False,
    hook_dialect=HookDialect(
        _EVENTS,
        _replies,
        _hook_entry,
        blocks_on_absence=True,
        tools=_TOOLS,
        fields={"prompt_response": "last_assistant_message"},
        values={"notification_type": {"ToolPermission": "permission_prompt"}},
    ),
    start=_start,
    join_session=_join_session,
    start_hides_skills=True,
    session_takes_hooks=True,
    ask=_ask,
    converse=_converse,
    shell_tool=("run_shell_command", "command"),
)
