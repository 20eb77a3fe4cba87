"""What a script does with paths that it works out from its own. It is read line by line, so this is a good guess."""

import re
from typing import NamedTuple

_SIGNS = ("__file", "__dirname", "import.meta", "BASH_SOURCE", "$0", "${0", "CLAUDE_PLUGIN_ROOT")
"""A script that has none of these is spared the patterns."""
_FILE, _FOLDER, _PLUGIN = "__file__", "__dirname", "__plugin"
_SPELLINGS = {
    _FILE: r"__filename|import\.meta\.(?:url|filename)|BASH_SOURCE|(?<=[ \"]\$)\{?0\b",
    _FOLDER: r"import\.meta\.dirname",
    _PLUGIN: r"""(?:process\.env\.|os\.(?:environ|environ\.get|getenv)[\[(]["'])?CLAUDE_PLUGIN_ROOT\b(?:'|:-)?""",
}
_ASSIGNMENT = r"\s*(?:(?:export|const|let|var|local|readonly) +)*(\w+)(?: *: *[\w.]+)? *=(?![=>])(.*)"
_FUNCTION = r"\s*(?:export +)?(?:async +)?(?:def|function) +(\w+)"
_NAME = r"(?<![\w.'-])\w+\b(?!['=])"
_STEP_UP = r"\.parent\b|\bdirname\b|(?<![\w.])\.\.(?![\w.])|\bURL\(|\.with_name\b"
_STEP_DOWN = r"""(?:/ *["']?|, *["'])\.?\w"""
_NO_LONGER_A_PATH = (
    r"read(?!link)|load|open\(|require\(|import\(|exists|subprocess|spawn|exec|argv|environ|getenv|\.env\b|:-"
    r"|\$\((?!\s*(?:cd|dirname|realpath|readlink|CDPATH))"
)
_WRITES = (
    r"PATH[^=]*\.(?:write_text|write_bytes|mkdir|touch)\("
    r"""|PATH[^=]*\.open\( *["'][wax]"""
    r"""|\bopen\([^,]*PATH.*, *(?:mode=)?["'][wax]b?\+?["']"""
    r"|(?:makedirs|mkdir|sqlite3\.connect|writeFile|appendFile|createWriteStream)(?:Sync)?\([^,]*PATH"
    r"""|(?:(?<![=-])>|\bmkdir -p|\btouch|\btee(?: -a)?) *"?\$(?:\{?|\(dirname "?\$\{?)PATH"""
)
_ENTERS = r"""(?:^|[;&])\s*cd +"?\$(?:\{?|\(dirname "?\$\{?)PATH"""
_WRITES_HERE = r"""(?m)^[^#\n'"]*(?:"[^"\n]*"[^#\n'"]*)*(?:\s>>?|\bmkdir -p|\btouch) *"?[A-Za-z._]"""
_BUILDS = r"\buv\b[^|;&\n]* (?:run|sync|venv)\b(?![^|;&\n]*--(?:script|no-project))| -m venv\b|\bcargo (?:run|build)\b"
_BUILDS_THERE = r"""(?:--directory|--project|--manifest-path|venv)[ =]+"?\$(?:\{?|\(dirname "?\$\{?)PATH"""
_ASKS_GIT = r"\bgit\b[^|;&\n]*\brev-parse --show-toplevel"
_ASKS_GIT_THERE = r"""\bgit -C "?\$(?:\{?|\(dirname "?\$\{?)PATH[^|;&\n]*\brev-parse --show-toplevel"""
_LONGEST_LINE = 400


class OwnPaths(NamedTuple):
    writes_inside: bool = False
    """Whether it writes into the folder of its skill or plugin."""
    steps_above: int = 0
    """How far above that folder it looks."""
    builds_inside: bool = False
    """Whether it has a tool such as uv make an environment in that folder, without which it cannot start."""
    asks_git: bool = False
    """Whether it asks git for the repository around that folder."""


def own_paths(path: str, script: str) -> OwnPaths:
    """`path` is the script's place within that folder."""
    if not any(sign in script for sign in _SIGNS):
        return OwnPaths()
    depth, highest = path.count("/") + 1, 0
    writes = builds = asks_git = False
    # For each name that holds such a path: how many steps it is above the script.
    heights = {_FILE: 0, _FOLDER: 1, _PLUGIN: depth}
    function = None
    for line in script.splitlines():
        if ("def " in line or "function " in line) and (heading := re.match(_FUNCTION, line)):
            function = heading[1]
        is_code = len(line) <= _LONGEST_LINE and not line.lstrip().startswith(("#", "//", "*"))
        if not is_code or not any(word in line for word in (*_SIGNS, *heights)):
            continue
        target, text = _parts_of(line)
        if text.lstrip().startswith("return "):  # A call of the function then stands for that path.
            target = function
        if not (used := heights.keys() & re.findall(_NAME, text)):
            if target and target not in (_FILE, _FOLDER):  # It holds something else from here on.
                heights.pop(target, None)
            continue
        height = max(heights[name] for name in used) + _steps_up(text)
        if _PLUGIN in used:  # Any steps up are those of a default for it.
            height = depth
        highest = max(highest, height)
        marked = _with_mark(text, used)
        run_there = line + script.partition(line)[2] if re.search(_ENTERS, marked) else ""
        asks_git = asks_git or bool(re.search(_ASKS_GIT_THERE, marked) or re.search(_ASKS_GIT, run_there))
        if height <= depth:
            writes = writes or bool(re.search(_WRITES, marked) or re.search(_WRITES_HERE, run_there))
            builds = builds or bool(re.search(_BUILDS, line if re.search(_BUILDS_THERE, marked) else run_there))
        if target and not re.search(_NO_LONGER_A_PATH, text):
            heights[target] = height - len(re.findall(_STEP_DOWN, text))
    return OwnPaths(writes, max(highest - depth, 0), builds, asks_git)


def _parts_of(line: str) -> tuple[str | None, str]:
    """The name that a line assigns to, and the rest of it, with one spelling for each of the script's own places."""
    for name, others in _SPELLINGS.items():
        line = re.sub(others, name, line)
    if assignment := re.fullmatch(_ASSIGNMENT, line):
        return assignment[1], assignment[2]
    return None, line


def _steps_up(text: str) -> int:
    numbered = sum(int(number) + 1 for number in re.findall(r"\.parents\[(\d)\]", text))
    return numbered + len(re.findall(_STEP_UP, text))


def _with_mark(text: str, names: set[str]) -> str:
    """The text with PATH for each of these names, and for nothing else."""
    return re.sub(_NAME, lambda found: "PATH" if found[0] in names else found[0].replace("PATH", "path"), text)
