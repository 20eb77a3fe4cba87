"""The command line and the environment that a server starts with."""

import subprocess
import sys

import pytest

from capstore.profiles.launch.exec import fill_variables, prepare, tool_variables, unset
from capstore.profiles.launch.fields import read_fields, write_fields
from capstore.schemas.errors import BadInput

FARM = "/store/objects/farm"


def fields(**given):
    return {"word": [], "set": [], "pass": [], "need": [], "approval": []} | given


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a ${SET} b ${SET}", "a value b value"),
        ("${SET:-default}", "value"),
        ("${EMPTY:-a:-b}", "a:-b"),
        ("<${EMPTY}>", "<>"),
        ("${OTHER} ${OTHER:-default}", "${OTHER} ${OTHER:-default}"),
        ("$SET {SET} ${} ${SET", "$SET {SET} ${} ${SET"),
        ("${NESTED}", "${SET}"),
    ],
)
def test_only_the_given_names_are_filled_in_and_only_once(text, expected):
    assert fill_variables(text, {"SET": "value", "EMPTY": "", "NESTED": "${SET}"}) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [("", ["ONE"]), ("${ONE}", ["ONE"]), ("${{ secrets.ONE }}", ["ONE"]), ("${OTHER}", []), ("0", [])],
)
def test_a_reference_that_the_host_did_not_expand_counts_as_unset(monkeypatch, value, expected):
    monkeypatch.setenv("ONE", value)
    assert unset(["ONE"]) == expected


@pytest.mark.parametrize(
    "written",
    [fields(word=["run", "", "a=b", "two\nlines", "\udcff"]), fields(word=["run"], set=["A=b=c"], confined=["yes"])],
)
def test_fields_read_back(tmp_path, written):
    (tmp_path / "server").write_bytes(write_fields(written))
    assert read_fields(str(tmp_path / "server")) == written


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("${CAPSTORE_OBJECTS}/one/run", "/store/objects/one/run"),
        ("${workspaceFolder}/data", "/project/data"),
        ("${NEEDED}", "needed"),
        ("${OPTIONAL:-default}", "default"),
        ("${UNDECLARED}", "${UNDECLARED}"),
    ],
)
def test_words_and_fixed_variables_see_only_the_declared_variables(monkeypatch, word, expected):
    for name, value in {"NEEDED": "needed", "OPTIONAL": "${OPTIONAL}", "UNDECLARED": "private"}.items():
        monkeypatch.setenv(name, value)
    server = fields(word=[word], set=[f"FIXED={word}"], need=["NEEDED"]) | {"pass": ["OPTIONAL"]}
    command, variables = prepare(server, FARM, "/project")
    assert (command, variables["FIXED"]) == ([expected], expected)
    assert (variables["NEEDED"], variables.get("OPTIONAL")) == ("needed", None)


@pytest.mark.parametrize(
    ("farm", "before", "after"),
    [
        (FARM, "/bin", f"{FARM}/bin:/bin"),
        (FARM, f"/bin:{FARM}/bin", f"{FARM}/bin:/bin"),
        (None, "/bin", "/bin"),
        ("/with:colon/farm", "/bin", "/bin"),
    ],
)
def test_a_farms_programs_come_first_on_the_path_and_once(monkeypatch, farm, before, after):
    monkeypatch.setenv("PATH", before)
    assert tool_variables("/store", farm)["PATH"] == after


def test_programs_in_a_folder_that_path_cannot_name_are_refused(tmp_path):
    (tmp_path / "with:colon/bin").mkdir(parents=True)
    with pytest.raises(BadInput) as refusal:
        tool_variables("/store", str(tmp_path / "with:colon"))
    assert refusal.value.code == "bad-path"


@pytest.mark.parametrize(("chosen", "expected"), [("", "/store/bytecode"), ("/mine", "/mine")])
def test_python_is_ours_and_writes_its_bytecode_outside_the_objects(monkeypatch, chosen, expected):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", chosen)
    _, variables = prepare(fields(), FARM, "/project")
    assert variables["PYTHONPYCACHEPREFIX"] == expected
    python = variables[f"CAPSTORE_PYTHON_{sys.version_info.major}_{sys.version_info.minor}"]
    facts = subprocess.check_output([python, "-c", "import sys; print(sys.version, sys.prefix == sys.base_prefix)"])
    assert facts.decode() == f"{sys.version} True\n"
