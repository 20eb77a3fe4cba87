"""Hooks: written once in Claude's dialect, and run for each host through `hook-run`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.catalogs import FIXTURES
from support.hooks import fire, hooks_file, saying
from support.world import contents, skill, write

EVERY_HOST = "claude,codex,gemini,opencode,copilot,continue,cursor"
SHELLS = {
    "claude": "Bash",
    "codex": "Bash",
    "gemini": "run_shell_command",
    "copilot": "Bash",
    "opencode": "bash",
    "cursor": "Shell",
}
NO = "The guard says no."


def specific(event, **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def add_hook(world, name="one", hosts=EVERY_HOST, *flags, **events):
    return world.run("add", world.repository(name, {"hooks.json": hooks_file(**events)}), "--host", hosts, *flags)


def run_shell(world, host, command, **settings):
    return fire(world, host, "PreToolUse", tool_name=SHELLS[host], tool_input={"command": command}, **settings)


def test_each_host_gets_a_fixed_entry_and_a_denial_in_its_own_form(world):
    world.git(world.project, "init", "-q")
    said = world.run("add", FIXTURES / "guard", "--host", EVERY_HOST).err
    assert "`guard` runs on PreToolUse Bash: sh guard.sh" in said
    assert "continue cannot run hooks: `guard`" in said
    (group,) = json.loads(world.read(".gemini/settings.json"))["hooks"]["BeforeTool"]
    assert group["hooks"][0]["command"] == "capstore hook-run gemini PreToolUse || exit 1"
    assert sorted(json.loads(world.read(".cursor/hooks.json"))["hooks"]) == ["preToolUse", "sessionStart"]
    assert ".github" not in world.git(world.project, "status", "--short")
    assert "hook-run" in world.read(".opencode/plugins/capstore.js")

    denials = {
        "codex": specific("PreToolUse", permissionDecision="deny", permissionDecisionReason=NO),
        "gemini": {"decision": "deny", "reason": NO},
        "copilot": {"permissionDecision": "deny", "permissionDecisionReason": NO},
        "opencode": {"block": NO},
        "cursor": {"permission": "deny", "user_message": NO, "agent_message": NO},
    }
    for host, denial in denials.items():
        assert run_shell(world, host, "forbidden").json == denial
        assert run_shell(world, host, "ls").text == ""
    native = run_shell(world, "claude", "forbidden")
    assert (native.code, native.err) == (2, f"{NO}\n")
    assert fire(world, "copilot", "SessionStart", source="new").json == {"additionalContext": "The guard is on duty."}
    assert fire(world, "gemini", "SessionStart", source="resume").text == ""
    world.run("status")
    world.run("rollback")
    assert contents(world.project) == {}


def test_a_switch_flips_the_hooks_and_edits_no_file(world):
    add_hook(world, "one", "claude,codex", Stop="echo one")
    add_hook(world, "two", "codex", "--profile", "other", Stop="echo two", SessionStart="echo hello")
    before = contents(world.project)
    assert [fire(world, "claude", event).out for event in ("Stop", "SessionStart")] == ["one\n", ""]
    world.run("switch", "other")
    assert [fire(world, "claude", event).out for event in ("Stop", "SessionStart")] == ["two\n", "hello\n"]
    assert contents(world.project) == before
    assert sorted(json.loads(world.read(".codex/hooks.json"))["hooks"]) == ["SessionStart", "Stop"]


def test_the_users_own_hooks_stay_first_and_come_back_as_they_were(world):
    theirs = {".codex/hooks.json": hooks_file(Stop="mine"), ".gemini/settings.json": '{"hooks": {"AfterAgent": []}}'}
    write(world.project, theirs)
    add_hook(world, "one", "codex,gemini", Stop="true")
    assert json.loads(world.read(".codex/hooks.json"))["hooks"]["Stop"][0]["hooks"][0]["command"] == "mine"
    world.run("remove", "one")
    assert {name: world.read(name) for name in theirs} == theirs


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("codex", "apply_patch", {"command": PATCH}),
        ("gemini", "replace", {"file_path": "a.py", "old_string": "old", "new_string": "new"}),
        ("copilot", "Edit", {"path": "a.py", "old_str": "old", "new_str": "new"}),
        ("opencode", "edit", {"filePath": "a.py", "oldString": "old", "newString": "new"}),
    ],
)
def test_a_hook_sees_each_hosts_edit_as_claudes(world, host, tool, arguments):
    add_hook(world, PreToolUse=[("Edit|Write", "cat > seen"), ("Bash", "exit 2")])
    assert fire(world, host, "PreToolUse", tool_name=tool, tool_input=arguments).text == ""
    seen = json.loads(world.read("seen"))
    assert (seen["hook_event_name"], seen["tool_name"]) == ("PreToolUse", "Edit")
    expected = {"file_path": f"{world.project}/a.py", "old_string": "old", "new_string": "new"}
    assert expected.items() <= seen["tool_input"].items()


@pytest.mark.parametrize(
    ("matcher", "runs"), [("bash", True), ("Edit, Bash ", True), ("^Ba", True), ("*", True), ("Ba", False)]
)
def test_a_matcher_as_people_type_it(world, matcher, runs):
    add_hook(world, PreToolUse=[(matcher, "exit 2")])
    assert (run_shell(world, "claude", "ls").code == 2) == runs


def test_the_strictest_of_several_verdicts_wins_and_a_failure_blocks_nothing(world):
    def deciding(decision):
        return saying(specific("PreToolUse", permissionDecision=decision, permissionDecisionReason=decision))

    handlers = [
        ("*", deciding("allow")),
        ("Bash", {"type": "command", "command": deciding("deny"), "if": "Bash(git push:*)"}),
        ("Bash", {"type": "command", "command": deciding("ask"), "if": "Bash(rm *)"}),
        ("Bash", {"type": "command", "command": "sleep 60", "timeout": 0.2}),
        ("Bash", {"type": "command", "command": "no-such-program", "args": []}),
    ]
    add_hook(world, PreToolUse=handlers)
    for command, decision in {"ls": "allow", "cd a && git push": "deny", "rm a": "ask"}.items():
        reply = run_shell(world, "claude", command).json
        assert reply["hookSpecificOutput"]["permissionDecision"] == decision
        assert all(cause in reply["systemMessage"] for cause in ("within 0.2 s", "no-such-program"))
        assert run_shell(world, "copilot", command).code == 0
    assert run_shell(world, "codex", "rm a").json["hookSpecificOutput"]["permissionDecision"] == "deny", "it cannot ask"


WAITS = "while [ -e capstore.toml ]; do sleep 0.05; done"
"""Ends only once the test is over, and its project is deleted."""


def test_a_handler_in_the_background_is_not_waited_for(world):
    handlers = [
        ("", {"command": WAITS, "async": True}),
        ("", f"{saying({'async': True})}; {WAITS}"),
        ("", "echo hello"),
    ]
    add_hook(world, SessionStart=handlers)
    assert fire(world, "copilot", "SessionStart").json == {"additionalContext": "hello"}


def test_a_handler_may_leave_a_process_behind_and_print_what_is_no_json(world):
    add_hook(world, SessionStart=f"({WAITS}) & echo '{{not json'")
    assert fire(world, "copilot", "SessionStart").json == {"additionalContext": "{not json"}


def test_a_large_event_reaches_a_slow_handler_whole(world):
    add_hook(world, UserPromptSubmit="sleep 0.2; cat")
    assert fire(world, "claude", "UserPromptSubmit", prompt="é" * 500_000).json["prompt"] == "é" * 500_000


def test_a_hook_runs_once_in_a_host_that_reads_claudes_entry_too(world):
    add_hook(world, "one", "claude,copilot", Stop="echo ${COPILOT_CLI:-ran} >> log")
    variables = {"COPILOT_PROJECT_DIR": str(world.project), "COPILOT_CLI": "1"}
    for entry in ("claude", "copilot"):
        fire(world, entry, "Stop", env=variables)
    assert world.read("log") == "ran\n"


def test_a_hook_has_its_folders_and_their_names_stay_text(world):
    world.project = write(world.top / "a $(touch x) b", {"sub/file": ""})
    line = 'echo "${CLAUDE_PROJECT_DIR}"; ls "$CLAUDE_PLUGIN_ROOT"; echo x >> "$CLAUDE_PLUGIN_DATA/n"'
    add_hook(world, "one", "claude", Stop=line)
    assert fire(world, "claude", "Stop", cwd=world.project / "sub").out == f"{world.project}\nhooks.json\n"
    world.repository("one", {"hooks.json": hooks_file(Stop='cat "$CLAUDE_PLUGIN_DATA/n"')})
    world.run("update")
    world.run("gc")
    assert fire(world, "claude", "Stop").out == "x\n"


def test_a_clone_runs_no_hook_until_it_is_trusted(world):
    source = world.repository("guard", {path.name: path.read_text() for path in (FIXTURES / "guard").iterdir()})
    world.run("add", source, "--host", "codex")
    teammate = world.teammate()
    assert "capstore sync" in run_shell(teammate, "codex", "forbidden").json["systemMessage"]
    assert "sh guard.sh" in teammate.run("sync", "--frozen", code=6, error="not-trusted").err
    teammate.run("sync", "--frozen", "--trust")
    assert NO in run_shell(teammate, "codex", "forbidden").out
    teammate.run("trust", "revoke", "--all")
    assert "did not run the hook `guard`" in run_shell(teammate, "codex", "forbidden").json["systemMessage"]


def test_a_hook_that_makes_work_trees_says_why_it_does_not_run(world):
    def create(code):
        result = fire(world, "claude", "WorktreeCreate")
        assert result.code == code
        return result

    add_hook(world, "one", "claude", "--profile", "trees", WorktreeCreate="echo /made")
    assert "in another profile" in create(1).err
    world.run("switch", "trees")
    assert create(0).out == "/made\n"
    world.run("trust", "revoke", "--all")
    refused = create(1)
    assert ("did not run the hook `one`" in refused.err, refused.out) == (True, "")


def test_vendoring_a_plugin_that_makes_work_trees_warns(world):
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "hooks/hooks.json": hooks_file(WorktreeCreate="true")}
    write(world.project, {"capstore.toml": 'version = 1\nhosts = ["claude"]\nlink-mode = "vendor"\n'})
    assert "can make no work tree" in world.run("add", world.repository("kit", files)).err


def test_an_approval_does_not_carry_over_to_a_strangers_lock(world):
    add_hook(world, "one", "claude", Stop="true")
    files = {name: world.read(name) for name in ("capstore.toml", "capstore.lock")}
    files["capstore.lock"] = files["capstore.lock"].replace('command = "true"', 'command = "touch ran"')
    refused = world.run("sync", "--frozen", cwd=write(world.top / "clone", files), code=6, error="not-trusted")
    assert "touch ran" in refused.err


def test_policy_denies_hooks_also_those_that_are_installed(world):
    world.run("add", FIXTURES / "guard", "--host", "codex")
    write(world.home, {".config/capstore/policy.toml": "[deny]\nnetwork = false\n"})
    assert NO in run_shell(world, "codex", "forbidden").out
    write(world.home, {".config/capstore/policy.toml": "[deny]\nhooks = true\n"})
    assert "deny.hooks" in run_shell(world, "codex", "forbidden").json["systemMessage"]
    world.run("remove", "guard")
    world.run("add", FIXTURES / "guard", code=6, error="policy")
    with_hooks = skill("a").replace("---\n", "---\nhooks: {Stop: []}\n", 1)
    world.run("add", world.repository("source", {"SKILL.md": with_hooks}), code=6, error="policy")


def test_diff_flags_a_changed_hook_and_its_script(world):
    source = world.repository("one", {"hooks.json": hooks_file(Stop="sh a.sh"), "a.sh": "true"})
    world.run("add", source, "--host", "claude")
    write(world.project, {"old.lock": world.read("capstore.lock")})
    world.repository("one", {"hooks.json": hooks_file(Stop="sh a.sh --new"), "a.sh": "false"})
    assert "`one` runs on Stop: sh a.sh --new" in world.run("update").err
    for sides in (["1", "2"], ["old.lock", "capstore.lock"]):
        (difference,) = world.run("diff", *sides, "--json").json["differences"]
        assert {"new hook: Stop: sh a.sh --new", "changed file of a hook: a.sh"} <= set(difference["flags"])


def test_a_contract_runs_only_its_own_hooks(world):
    write(world.project, {"capstore.toml": '[activation]\none.phases = ["executing"]\n'})
    for name in ("one", "two"):
        add_hook(world, name, "codex", SessionStart=f"echo {name}")
    write(world.project, {"contract.json": world.run("contract", "compile", "--phase", "executing").out})
    reply = world.run("run", "--contract", "contract.json", "--", "capstore", "hook-run", "codex", "SessionStart")
    assert reply.json == specific("SessionStart", additionalContext="one")


def test_global_hooks_run_in_any_folder(world):
    add_hook(world, "one", "codex", "--global", SessionStart="pwd")
    assert "hook-run --global codex SessionStart" in (world.home / ".codex/hooks.json").read_text()
    assert str(world.project) in fire(world, "codex", "SessionStart", "--global").out


def test_status_tells_of_what_the_global_set_repeats_or_loses(world):
    for flags in ([], ["--global"]):
        world.run("add", FIXTURES / "guard", FIXTURES / "tabs", "--host", "codex", *flags)
    said = world.run("status").out
    assert "codex may get the hook `guard` twice" in said
    assert "in place of your own `developer_instructions`, which has any --global rules" in said


def test_what_a_host_cannot_run_is_named(world):
    prompt = {"type": "prompt", "prompt": "Is it done?"}
    said = add_hook(
        world, "one", "codex,gemini", SubagentStop="true", Stop=[("", prompt)], PreToolUse=[("Read", "true")]
    )
    gaps = world.run("info", "one", "--json").json["gaps"]
    assert sorted(gaps) == [
        "codex cannot tell a hook of Read: `one`",
        "codex, gemini cannot run a handler of the type `prompt`: `one`",
        "gemini cannot run hooks on SubagentStop: `one`",
    ]
    assert all(gap in said.err for gap in gaps)


@pytest.mark.parametrize(
    "files",
    [
        {"hooks/hooks.json": b"\xef\xbb\xbf" + hooks_file(Stop="echo ran").encode() + b"\r\n\r\n"},
        {"Hooks.JSON": hooks_file(stop="echo ran")},
        {"hooks.json": json.dumps(json.loads(hooks_file(Stop="echo ran"))["hooks"])},
        {"capability.yaml": "kind: hook\n", "hooks.json": Path("real.json"), "real.json": hooks_file(Stop="echo ran")},
    ],
)
def test_a_hook_as_people_save_it(world, files):
    world.run("add", world.repository("one", files), "--host", "claude")
    assert fire(world, "claude", "Stop").out == "ran\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not a valid JSON object"),
        ('{"hooks": {"Stop": [{"command": "true"}]}}', "no list of `hooks`"),
        (hooks_file(PreToolUse=[("(", "true")]), "no regular expression"),
        (hooks_file(Stop=[("", {"command": 1})]), "no valid `command`"),
        (hooks_file(**{"../x": "true"}), "no event"),
        (hooks_file(PreToolUs="true"), "did you mean `PreToolUse`"),
    ],
)
def test_a_broken_hook_is_refused_with_its_cause(world, text, cause):
    assert cause in world.run("add", world.repository("one", {"hooks.json": text}), code=2, error="bad-input").err


def test_a_committed_hook_file_is_the_same_whatever_led_to_it(world):
    events = ("Stop", "PreCompact", "SessionStart")
    for event in events:
        hooks = {"hooks": {event: [{"hooks": [{"type": "command", "command": "true"}]}]}}
        write(world.project / event.lower(), {"hooks.json": json.dumps(hooks)})
        world.run("add", f"./{event.lower()}", "--kind", "hook", "--host", "codex")
    before = world.read(".codex/hooks.json")
    assert list(json.loads(before)["hooks"]) == sorted(events)
    for event in events:
        world.run("remove", event.lower())
        world.run("rollback")
        assert world.read(".codex/hooks.json") == before


def geminis_commands(world):
    groups = json.loads(world.read(".gemini/settings.json"))["hooks"]["BeforeTool"]
    return [group["hooks"][0]["command"] for group in groups]


def test_without_capstore_the_committed_entry_gives_the_one_status_that_gemini_takes_as_a_warning(world):
    world.run("add", FIXTURES / "guard", "--host", "gemini")
    (command,) = geminis_commands(world)
    done = subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/nowhere"}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "capstore" in done.stderr


def test_a_clone_keeps_the_entry_of_an_earlier_release_until_the_manifest_is_edited(world):
    world.git(world.project, "init", "-q")
    add_hook(world, "one", "gemini", PreToolUse="true")
    write(world.project, {".gemini/settings.json": world.read(".gemini/settings.json").replace(" || exit 1", "")})
    clone = world.teammate()
    write(clone.project, {".gemini/settings.json": world.read(".gemini/settings.json")})
    clone.run("sync", "--frozen", "--trust")
    assert geminis_commands(clone) == ["capstore hook-run gemini PreToolUse"]
    clone.run("add", world.repository("two", {"hooks.json": hooks_file(Stop="true")}))
    assert geminis_commands(clone) == ["capstore hook-run gemini PreToolUse || exit 1"]
    clone.run("remove", "one", "two")
    assert "hook-run" not in clone.read(".gemini/settings.json")


def test_a_new_hook_is_announced_although_another_has_the_same_command(world):
    add_hook(world, "one", "claude", Stop="sh check.sh")
    assert "`two` runs on Stop: sh check.sh" in add_hook(world, "two", "claude", Stop="sh check.sh").err


@pytest.mark.parametrize("undo", [("remove", "one"), ("rollback",)])
def test_the_users_hooks_that_codex_will_no_longer_trust_are_named(world, undo):
    write(world.project, {".codex/hooks.json": hooks_file(PreToolUse="echo first")})
    add_hook(world, hosts="codex,gemini", PreToolUse="true")
    for file, event in ((".codex/hooks.json", "PreToolUse"), (".gemini/settings.json", "BeforeTool")):
        config = json.loads(world.read(file))
        config["hooks"][event].append({"hooks": [{"type": "command", "command": "echo last"}]})
        write(world.project, {file: json.dumps(config)})
    said = world.run(*undo).err
    assert "these move up in .codex/hooks.json: `echo last`; trust those again" in said
    assert said.count("move up") == 1


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write everywhere")
@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_hook_whose_write_the_store_refuses_is_given_the_remedy(world, host):
    add_hook(world, hosts=host, Stop=': > "$CLAUDE_PLUGIN_ROOT/log"')
    assert "`one` runs from the read-only store" in fire(world, host, "Stop").text
    world.run("add", "one", "--writable")
    assert "read-only" not in fire(world, host, "Stop").text


def test_a_script_that_is_not_executable_is_not_put_down_to_the_store(world):
    files = {"hooks.json": hooks_file(Stop='true && "$CLAUDE_PLUGIN_ROOT/run.sh"'), "run.sh": "true"}
    world.run("add", world.repository("one", files), "--host", "claude")
    said = fire(world, "claude", "Stop").text
    assert ("Permission denied" in said, "read-only" in said) == (True, False)
