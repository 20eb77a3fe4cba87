"""What scripts do with their own paths."""

import pytest

from capstore.resolver.capabilities.own_paths import OwnPaths, own_paths


@pytest.mark.parametrize(
    ("script", "writes", "steps_above"),
    [
        ('Path(__file__).resolve().parents[4] / "VERSION"', False, 3),
        ('HERE = Path(__file__).parent\nDATA = HERE.parent / "data"\nTOP = DATA.parent.parent', False, 1),
        ('with open(Path(__file__).parent.parent / "log.md", "a") as log:', True, 0),
        ('TOP = os.path.dirname(os.path.dirname(__file__))\nopen(os.path.join(TOP, "a"), "w")', True, 0),
        ('HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\necho x >> "$HERE/log"', True, 0),
        ('echo x >> "$(dirname "$0")/log"', True, 0),
        ("const CACHE = resolve(import.meta.dirname, '.cache');\nawait mkdir(CACHE);", True, 0),
        ('fs.writeFileSync(path.join(__dirname, "state.json"), text)', True, 0),
        ('ROOT="${CLAUDE_PLUGIN_ROOT:-$(dirname "$0")/..}"\nmkdir -p "$ROOT/logs"', True, 0),
        ("top = os.environ.get('CLAUDE_PLUGIN_ROOT', '.')\nos.makedirs(os.path.join(top, 'state'))", True, 0),
        ("def place():\n    return Path(__file__).parent / '.state'\nSTATE = place()\nSTATE.mkdir()", True, 0),
        ("function place() {\n  return join(__dirname, 'state');\n}\nfs.mkdirSync(place())", True, 0),
        ("def form():\n    return Path(__file__).read_text()\nopen(form(), 'w')", False, 0),
        ('cp "${CLAUDE_PLUGIN_ROOT}/form" > out', False, 0),
        ("let dir = __dirname\nlet dir = process.cwd()\nfs.mkdirSync(dir)", False, 0),
        ('cd "$(dirname "$0")"; echo x >> state.txt', True, 0),
        ('cd "$(dirname "$0")"\necho "a > b" >&2 2>/dev/null', False, 0),
        ('FORM = Path(__file__).parent / "form.md"\nOUT_PATH.write_text(FORM.read_text())', False, 0),
        ('HERE=$(dirname "$0")\ncat "$HERE/form" > "$OUT_PATH"', False, 0),
        ('text = Path(__file__).read_text()\nopen(text, "w")', False, 0),
        ('# Path(__file__).parents[9].write_text("")', False, 0),
    ],
)
def test_a_script_is_read_for_writes_and_for_how_far_it_climbs(script, writes, steps_above):
    assert own_paths("scripts/one", script) == OwnPaths(writes, steps_above)


@pytest.mark.parametrize(
    ("script", "asks"),
    [
        ('cd "$(dirname "$0")"\nTOP=$(git rev-parse --show-toplevel)', True),
        ('HERE=$(dirname "$0")\nTOP=$(git -C "$HERE" rev-parse --show-toplevel)', True),
        ('HERE="$(cd "$(dirname "$0")" && pwd)"\nTOP=$(git rev-parse --show-toplevel)', False),
        ('TOP=$(git rev-parse --show-toplevel)\ncd "$(dirname "$0")"', False),
    ],
)
def test_a_script_may_ask_git_for_the_repository_around_itself(script, asks):
    assert own_paths("scripts/one", script).asks_git == asks
