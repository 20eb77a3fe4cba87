"""Claude Code."""

import json
import os
import re
from typing import TYPE_CHECKING

from capstore.profiles.hosts.dialects import MARKDOWN_COMMAND, Converted, Dialect, Prompt, heading
from capstore.profiles.hosts.hook_dialects import HookDialect, specific, usual_hook_entry, usual_replies
from capstore.profiles.hosts.host import REPOSITORY, Answer, Host, NpmPackage, Scope, Start, expand_place
from capstore.profiles.hosts.rule_dialects import PLAIN_RULE, RuleDialect, with_front_matter
from capstore.schemas.expansion import Expansion
from capstore.schemas.rule import Rule

if TYPE_CHECKING:
    from capstore.profiles.hosts.session import Session
    from capstore.profiles.hosts.task_farm import TaskFarm
    from capstore.profiles.hosts.trial import Trial


_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_STATE = "${CLAUDE_CONFIG_DIR:-~}/.claude.json"
_LOCAL_SETTINGS = ".claude/settings.local.json"


def _subagent(name: str, prompt: Prompt) -> Converted:
    return Converted(heading(name, prompt) | prompt.fields | heading(name, prompt), prompt.body)


def _rule(rule: Rule) -> str:
    if rule.paths:
        return with_front_matter(rule, "paths", rule.paths)
    return PLAIN_RULE.render(rule)


def _start(task: "TaskFarm") -> Start:
    """Start it with the task's farm as a plugin, and with no settings read."""
    task.put(".claude-plugin/plugin.json", {"name": "task", "version": "1.0.0"})
    servers = task.put("servers.json", {"mcpServers": task.entries(HOST)})
    readable = [task.folder, task.project.store.objects]
    settings = task.put("session.json", {"permissions": {"additionalDirectories": readable}, "hooks": _hooks_of(task)})
    only_these = ["--setting-sources", "", "--strict-mcp-config"]
    return Start([*only_these, f"--mcp-config={servers}", f"--plugin-dir={task.folder}", f"--settings={settings}"], {})


def _join_session(session: "Session") -> Start:
    """Give it a further folder to read, and settings that lie on top of the user's."""
    task, root = session.task, session.task.project.root
    plugins = list(session.added("plugins").values())
    renamed = []
    for section, place in (("skills", "skills"), ("commands/markdown", "commands"), ("agents/claude", "agents")):
        replaced = session.replaced(section)  # The project's own would win, so these go into a plugin.
        session.link(section, f"plugin/{place}", replaced)
        session.link(section, f"more/.claude/{place}", session.added(section).keys() - replaced)
        renamed += [f"{session.profile}:{name.removesuffix('.md')}" for name in replaced]
    if renamed:
        task.put("plugin/.claude-plugin/plugin.json", {"name": session.profile})
        plugins.append(f"{task.folder}/plugin")
        task.project.events.note(f"the active profile has other versions, so these are called {', '.join(renamed)}")
    os.makedirs(f"{task.folder}/more/.claude/rules", exist_ok=True)
    for name, source in session.added("rules/claude").items():
        task.copy(source, f"more/.claude/rules/{name}")

    settings = {
        "skillOverrides": dict.fromkeys(session.gone_names("skills") + session.gone_names("commands/markdown"), "off"),
        "enabledPlugins": {
            f"{_plugin_name(task, path)}@skills-dir": False for path in session.gone("plugins").values()
        },
        "claudeMdExcludes": [f"{root}/.claude/rules/{name}" for name in session.gone("rules/claude")],
        "disabledMcpjsonServers": session.idle_servers,
        "permissions": {
            "deny": [f"Agent({name})" for name in session.gone_names("agents/claude")],
            "additionalDirectories": [task.project.store.objects],
        },
        "hooks": _hooks_of(task),
    }
    if any(word.partition("=")[0] == "--settings" for word in session.words):
        task.project.events.warn("your --settings takes the place of those that turn the active profile off")
    arguments = [
        f"--add-dir={task.folder}/more",
        f"--mcp-config={task.put('servers.json', {'mcpServers': task.entries(HOST)})}",
        *(f"--plugin-dir={plugin}" for plugin in plugins),
        f"--settings={task.put('session.json', settings)}",
    ]
    if session.added("rules/claude"):
        return Start(arguments, {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"})
    return Start(arguments, {})


def _plugin_name(task: "TaskFarm", folder: str) -> str:
    return str(task.config(f"{folder}/.claude-plugin/plugin.json")["name"])


def _hooks_of(task: "TaskFarm") -> dict[str, object]:
    return {event: [usual_hook_entry(command, event)] for event, command in task.hook_commands(HOST).items()}


def _prepare(trial: "Trial") -> dict[str, str]:
    """Trust the project, and return the variables that lead to the mock model."""
    state = trial.config(expand_place(_STATE))
    state.setdefault("projects", {}).setdefault(os.getcwd(), {})["hasTrustDialogAccepted"] = True
    trial.put(".claude.json", json.dumps(state))
    trial.put(".claude/settings.json", json.dumps({"enableAllProjectMcpServers": True}))
    return {
        "ANTHROPIC_BASE_URL": trial.model_url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _converse(trial: "Trial") -> str:
    return trial.run("claude", "-p", "hi", "--allowedTools", "Bash", **_prepare(trial))


def _ask(trial: "Trial") -> Answer:
    variables = _prepare(trial)
    events = trial.events("claude", "-p", "hi", "--output-format", "stream-json", "--verbose", **variables)
    start = next(event for event in events if event.get("subtype") == "init")
    servers = [server["name"] for server in start["mcp_servers"] if server["status"] == "connected"]
    if any(server["status"] == "pending" for server in start["mcp_servers"]):
        servers = re.findall(r"(?m)^(\S+): .* - . Connected", trial.run("claude", "mcp", "list", **variables))
    return {"skills": start["skills"], "commands": start["slash_commands"], "servers": servers}


HOST: Host = Host(
    name="claude",
    program="claude",
    package=NpmPackage("@anthropic-ai/claude-code", needs_scripts=True),
    aliases=("claude-code",),
    signs=(".claude", "CLAUDE.md", _HOME),
    project=Scope(
        agents=".claude/agents",
        skills=(".claude/skills",),
        commands=".claude/commands",
        servers=(".mcp.json",),
        rules=".claude/rules",
        excluded_rules=(_LOCAL_SETTINGS, ("claudeMdExcludes[]",)),
        hooks=_LOCAL_SETTINGS,  # Started in a subfolder, it runs these but not those of settings.json.
        committed_hooks=".claude/settings.json",
        grants=_LOCAL_SETTINGS,
        personal_servers=(_STATE, ("projects", REPOSITORY, "mcpServers")),
        private=(_LOCAL_SETTINGS,),
        plugin_settings=(".claude/settings.json", _LOCAL_SETTINGS),
    ),
    user=Scope(
        agents=f"{_HOME}/agents",
        skills=(f"{_HOME}/skills",),
        commands=f"{_HOME}/commands",
        servers=(_STATE,),
        rules=f"{_HOME}/rules",
        hooks=f"{_HOME}/settings.json",
        grants=f"{_HOME}/settings.json",
        plugin_settings=(f"{_HOME}/settings.json",),
    ),
    reloads_skills=True,
    prefers_user_skills=True,
    prefers_user_commands=True,
    user_only_mark=("SKILL.md", "disable-model-invocation: true"),
    grants_key=("permissions", "additionalDirectories[]"),
    expansion=Expansion(("${NAME}", "${NAME:-default}"), project_variable="CLAUDE_PROJECT_DIR"),
    trust_step="approve the project's servers when it asks",
    command_dialect=MARKDOWN_COMMAND,
    agent_dialect=Dialect("claude", ".md", _subagent, keeps_settings=True),
    rule_dialect=RuleDialect("claude", ".md", _rule, keeps_paths=True),
    follows_rule_links=False,  # It asks about a linked rule, and never loads one that has paths.
    hook_dialect=HookDialect(
        None, usual_replies, usual_hook_entry, after_sync=specific("SessionStart", reloadSkills=True)
    ),
    takes_plugins=True,
    plugin_records=f"{_HOME}/plugins",
    built_in_marketplaces=(("claude-plugins-official", "anthropics/claude-plugins-official"),),
    plugins_variable="CLAUDE_CODE_PLUGIN_DIRS",
    trusted_folders=(_STATE, "projects", "hasTrustDialogAccepted"),
    shell_file_variable="CLAUDE_ENV_FILE",
    disabled_servers=(_LOCAL_SETTINGS, ("disabledMcpjsonServers[]",)),
    start=_start,
    join_session=_join_session,
    start_hides_skills=True,
    session_takes_hooks=True,
    ask=_ask,
    converse=_converse,
)
