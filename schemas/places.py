"""Where capstore keeps what belongs to a project, and to a user."""

import os
import sys

MANIFEST = "capstore.toml"
LOCK = "capstore.lock"
PERSONAL_MANIFEST = "capstore.local.toml"
PERSONAL_LOCK = "capstore.local.lock"
IMAGE_MANIFEST = "capstore.image.toml"
IMAGE_LOCK = "capstore.image.lock"
IMAGE_STORE = "/capstore"
"""The store's place in a container image."""
SKILL_FILE = "SKILL.md"
PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
PATCHES = "capstore-patches"
PATCH_SUFFIX = ".patch"
VENDOR_FOLDER = ".agents/capstore"
"""With `link-mode = "vendor"`: the committed files that other projects find in the active farm."""
VENDOR_INDEX = f"{VENDOR_FOLDER}/vendored.txt"
STATE_FOLDER = ".capstore"
GIT_HOOKS = ("post-checkout", "post-merge", "post-rewrite")
"""Those that follow a branch switch or a new work tree, a pull, and a pull that rebases."""


def from_environment(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def store_home() -> str:
    return from_environment(
        "CAPSTORE_HOME", os.path.join(from_environment("XDG_DATA_HOME", "~/.local/share"), "capstore")
    )


def config_home() -> str:
    return os.path.join(from_environment("XDG_CONFIG_HOME", "~/.config"), "capstore")


def policy_files() -> list[tuple[str, str]]:
    """The (layer, path) of each policy file. The variable adds a file to the machine's, and can take none away."""
    files = [("machine", "/etc/capstore/policy.toml")]
    if named := os.environ.get("CAPSTORE_MACHINE_POLICY"):
        files.append(("named", named))
    files.append(("user", f"{config_home()}/policy.toml"))
    return files


def may_exist(path: str) -> bool:
    """Whether a path exists or might: a policy in a folder that we may not enter is not known to be absent."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def may_spell(text: str, key: str) -> bool:
    """Whether TOML or JSON has to be parsed to know if it has a key. Only an escape can spell one in other letters."""
    return key in text or "\\" in text


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, judging by the text alone."""
    return path == folder or not folder or path.startswith(folder.rstrip("/") + "/")


OBJECTS, WORKSPACE = "${CAPSTORE_OBJECTS}", "${workspaceFolder}"
DATA = "${CAPSTORE_DATA}"
"""In the settings of a hook or of a plugin's server: its own writable folder, which outlives updates."""


def option_variable(key: str) -> str:
    """The variable that holds a plugin's user setting."""
    return "CLAUDE_PLUGIN_OPTION_" + "".join(one if one.isascii() and one.isalnum() else "_" for one in key).upper()


WORKTREE_CREATE = "WorktreeCreate"
"""The event whose hook makes a work tree in Claude's stead. With an entry for it and no hook, Claude makes none."""


def hook_table(host: str, event: str) -> str:
    """In a farm: the file that says what a host's event runs."""
    return f"hooks/{host}/{event}.json"


AGENT_SHELL = "agent-shell"
"""In a farm: the runtimes and packages that the agent's shell gets."""
PATH_FOLDERS = {"python": ("python", "python-runtime"), "node": ("node", "node-runtime"), "other": ("bin",)}
"""The folders for PATH that an environment may have, in their order."""


def patch_file(name: str) -> str:
    return f"{PATCHES}/{name}{PATCH_SUFFIX}"


def is_farm_link(target: str | None) -> bool:
    """Whether a link with this target is one of ours, which leads through a project's active generation."""
    return f"{STATE_FOLDER}/current/" in (target or "")


def hooks_part(plugin: str) -> str:
    """The name of the member that holds a plugin's hooks."""
    return f"{plugin[:58]}-hooks"


def base_python() -> str:
    """Our Python without our virtual environment, which pip or uv would otherwise take for a place to install in."""
    return os.path.realpath(sys._base_executable)  # type: ignore[attr-defined, no-any-return]
