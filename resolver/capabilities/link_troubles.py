"""Scripts and instructions that seem to work in a writable copy of their skill, but not through a link to the store."""

import os
import re
from collections.abc import Iterator

from capstore.resolver.capabilities.own_paths import own_paths
from capstore.resolver.capabilities.script_imports import is_test
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.tree import Files

_OWN_PLACE = rb"(?i:template|asset|__file__|__dirname|script_?dir|(?:skill|plugin)_?(?:dir|root)|capstore/current)"
_IN_SHELL = rb"cp(?<![\w-]cp) +(?:-\w+ +)*(\S+)"
_IN_PYTHON = rb"shutil\.copy(?:2|tree)?\(([^,\n]*)"
_IN_NODE = rb"c(?<!\wc)(?:opyFile|p)(?:Sync)?\(([^,\n]*)"
_COPYING = {".md": _IN_SHELL, ".sh": _IN_SHELL, ".py": _IN_PYTHON} | dict.fromkeys(
    (".js", ".mjs", ".cjs", ".ts", ".mts"), _IN_NODE
)
"""Each pattern finds what is copied."""
_OWN_FOLDER = rb"\$\{?(?:CLAUDE_)?(?:SKILL_DIR|SKILL_ROOT|PLUGIN_ROOT)\}?/|\{baseDir\}/|this skill's (?:folder|dir)"
_WRITE_TO = rb"\b(?:write|save|append|store|record)\b[^\n.]{0,60}\b(?:to|in|into|under)| >>?"
_TOLD_TO_WRITE = rb"(?i)(?:%b) +[`\"']?(?:%b)" % (_WRITE_TO, _OWN_FOLDER)
_KEPT_FOR_OUTPUT = re.compile(r"(?:tmp|temp|out|outputs?|logs?|cache)/\.(?:gitkeep|keep|gitignore)")
_ENTERS_OWN_FOLDER = (
    rb"""\bcd +["']?(?:\$\{?(?:CLAUDE_)?SKILL_(?:DIR|ROOT)|\{baseDir\}|<[\w -]*skill[\w -]*>|\S*\.\w+/skills/)"""
)
_USES_CURRENT_FOLDER = rb"""cwd\(\)|\$\{?PWD\b|open\(["'][\w.-]+["'], *["'][wa]|writeFile(?:Sync)?\(["'][\w.]"""
_WRITES = rb"""\.write(?:_text|_bytes|File|FileSync)?\(|\b(?:mkdir|makedirs)|, *["'][wa]b?["']"""
_COMMAND_LINE = b"process.argv[1]"
_NO_GUARD = rb"^\s*(?://|/?\*)|argv\[1\][^;&|]{0,12}\.(?:endsWith|includes)\(|basename\(process"
"""A comment, or a look at the name alone."""
_OWN_ADDRESS = rb"import\.meta\.(?:url|filename)|pathToFileURL|fileURLToPath|__filename"
_INSTALLED_PLUGINS = rb"""plugins(?:/|["'] *[,/] *["'])(?:cache|marketplaces)(?![\w.-])|installed_plugins\.json"""
_PLUGIN_DATA = rb"""plugins(?:/|["'] *[,/] *["'])data(?![\w.-])"""
_COMMENT = rb"\s*(?:#|//|/?\*)"
_NEAR = 12
_STEPS_TO_PROJECT = 3
"""From a skill in a folder such as .claude/skills."""


def link_troubles(files: Files) -> Iterator[str]:
    """A clause for each sort of trouble, which names the first script that has it."""
    scripts = {
        path: file.read()
        for path, file in sorted(files.items())
        if os.path.splitext(path)[1] in _COPYING and file.size <= MANIFEST_LIMIT
    }
    instructions = scripts.get(SKILL_FILE, b"")
    scripts = {path: text for path, text in scripts.items() if not is_test(path) or os.fsencode(path) in instructions}
    if copying := [path for path, text in scripts.items() if _copies_own_files(path, text)]:
        yield f"seems to copy its own files in {copying[0]}, and those copies will be read-only"
    if re.search(_OWN_FOLDER, instructions) and re.search(_TOLD_TO_WRITE, instructions):
        yield "seems to have the agent write into its own folder, and the store is read-only"
    elif kept := next(filter(_KEPT_FOR_OUTPUT.fullmatch, sorted(files)), None):
        yield f"seems to write into its own folder {os.path.dirname(kept)}/, and the store is read-only"
    scripts = {path: text for path, text in scripts.items() if not path.endswith(".md")}
    if guarded := [path for path, text in scripts.items() if _runs_only_by_its_real_path(text)]:
        named = ", ".join(guarded[:3]) + (" and more" if guarded[3:] else "")
        yield f"compares its own path with its command line in {named}, which through a link may then do nothing"
    if saving := [path for path, text in scripts.items() if _saves_where_it_is_run(path, text, instructions)]:
        yield f"seems to run {saving[0]} in its own folder and save there, and the store is read-only"
    uses = {path: own_paths(path, text.decode(errors="replace")) for path, text in scripts.items()}
    if writing := [path for path, use in uses.items() if use.writes_inside]:
        yield f"seems to write into its own folder in {writing[0]}, and the store is read-only"
    if climbing := [path for path, use in uses.items() if use.steps_above >= _STEPS_TO_PROJECT or use.asks_git]:
        yield f"seems to look for the project above its own folder in {climbing[0]}, and would find the store"


def searching_in_home(files: Files, folder: str) -> str | None:
    """The first file that uses this folder of the user's home, or searches the one above it.

    Prose names it too, but with a `~` and after no command.
    """
    above, name = map(re.escape, os.path.split(folder))
    home = r"""\\?["']?(?:~|\$\{?HOME\}?)\\?["']?/"""
    commands = r"\b(?:find|ls|cd|cat|bash|sh|node|python3?|source) +(?:-\w+ +)*|\w=|\[ -\w "
    in_text = [
        rf"(?:{commands}){home}{above}/{name}",
        rf"""\$\{{?HOME\}}?\\?["']?/{above}\}}?/{name}""",
        rf"""\bfind +{home}{above}/?["' ]""",
    ]
    in_program = [rf"""["']~?/?{above}(?:/|["'] *[,/] *["']){name}\b"""]
    for path, file in sorted(files.items()):
        suffix = os.path.splitext(path)[1]
        if suffix in _COPYING and file.size <= MANIFEST_LIMIT:
            text = file.read().decode(errors="replace")
            patterns = in_text if suffix in (".md", ".sh") else in_program
            if os.path.dirname(folder) in text and re.search("|".join(patterns), text):
                return path
    return None


def naming_installed_plugins(files: Files) -> str | None:
    """The first file that names where Claude's installer keeps or lists plugins, however it finds the folder above."""
    return _first_with(files, _INSTALLED_PLUGINS)


def naming_plugin_data(files: Files) -> str | None:
    """The first file that spells out the way to Claude's data folders, which are named by plugins' ids."""
    return _first_with(files, _PLUGIN_DATA)


def _first_with(files: Files, pattern: bytes) -> str | None:
    """Scripts come before prose, and comments do not count."""
    for path, file in sorted(files.items(), key=lambda item: (item[0].endswith(".md"), item[0])):
        text = file.read() if file.size <= MANIFEST_LIMIT else b""
        lines = [line for line in text.splitlines() if b"plugins" in line] if b"plugins" in text else []
        if any(re.search(pattern, line) and not re.match(_COMMENT, line) for line in lines):
            return path
    return None


def searched_skill_folder(text: bytes) -> str | None:
    """The host's folder of skills that a text has the agent search. Those tools pass over the links in it."""
    if b"/skills" not in text:
        return None
    found = re.search(rb"\b(?:Glob|Grep|grep +-\w*r\w*|rg |find (?=\S*/skills))[^\n]{0,80}?(\.\w+/skills)\b", text)
    return found[1].decode() if found else None


def _copies_own_files(path: str, script: bytes) -> bool:
    """What it copies is named after its own place, or is a variable that is set from that."""
    for source in set(re.findall(_COPYING[os.path.splitext(path)[1]], script)):
        if re.search(_OWN_PLACE, source):
            return True
        variable = re.fullmatch(rb'"?\$\{?(\w+)\}?"?' if path.endswith((".md", ".sh")) else rb"(\w+)", source)
        if variable and re.search(rb"\b%b *=[^=\n]{0,80}%b" % (variable[1], _OWN_PLACE), script):
            return True
    return False


def _saves_where_it_is_run(path: str, script: bytes, instructions: bytes) -> bool:
    """Whether it writes and uses the current folder, which the instructions make the skill's own."""
    module = os.fsencode(path.removesuffix(".py").replace("/", "."))
    is_run_as_module = b" -m " + module in instructions  # Python finds it only from that folder.
    is_named = os.fsencode(os.path.basename(path)) in instructions
    if not is_run_as_module and not (is_named and re.search(_ENTERS_OWN_FOLDER, instructions)):
        return False
    return bool(re.search(_USES_CURRENT_FOLDER, script) and re.search(_WRITES, script))


def _runs_only_by_its_real_path(script: bytes) -> bool:
    """Node resolves links in `import.meta.url`, and not in `process.argv`. Only the lines near a use of that count."""
    if _COMMAND_LINE not in script:
        return False
    lines = script.splitlines()
    uses = [number for number, line in enumerate(lines) if _COMMAND_LINE in line and not re.search(_NO_GUARD, line)]
    surroundings = [b"\n".join(lines[max(number - _NEAR, 0) : number + _NEAR]) for number in uses]
    return any(re.search(_OWN_ADDRESS, text) and b"realpath" not in text.lower() for text in surroundings)
