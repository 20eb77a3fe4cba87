"""What becomes of a config entry, by what its receipt says, what is there and what is wanted."""

import json

import pytest

from capstore.profiles.configs import formats
from capstore.profiles.transaction.plan_configs import plan_configs
from capstore.profiles.wiring.places import WantedEntry
from capstore.schemas.errors import BadInput, Conflict
from support.planning import goal, kinds, new_draft, only, receipts

PLACE = "servers.json"
KEY = ["mcpServers", "one"]
OLD, NEW, THEIRS = ({"command": word} for word in ("old", "new", "theirs"))
WANT = [WantedEntry(KEY, NEW)]


def holding(entry, **others):
    servers = dict(others)
    if entry:
        servers["one"] = entry
    return json.dumps({"mcpServers": servers})


def owning(entry):
    if entry is None:
        return receipts()
    return receipts(configs={PLACE: {"format": "json", "entries": [{"key": KEY, "value": entry}], "made": []}})


def planned(text, old, wanted, saved=(), **settings):
    configs = {}
    if wanted:
        configs[PLACE] = ("json", wanted)
    draft = new_draft(goal(configs=configs, **settings), old, texts={PLACE: text, **dict(saved)})
    plan_configs(draft)
    return draft


def changes(draft):
    return [change for one in draft.plan.before if one["kind"] == "edit" for change in one["arguments"]["changes"]]


def owned(draft):
    return [entry["value"] for config in draft.receipts["configs"].values() for entry in config["entries"]]


@pytest.mark.parametrize(
    ("was", "present", "expected"),
    [
        pytest.param(None, None, [(KEY, None, NEW)], id="new"),
        pytest.param(NEW, None, [(KEY, None, NEW)], id="deleted by the user"),
        pytest.param(NEW, NEW, [], id="current"),
        pytest.param(None, NEW, [], id="committed by a teammate"),
        pytest.param(OLD, OLD, [(KEY, OLD, NEW)], id="outdated"),
        pytest.param(NEW | {"env": {}}, NEW | {"env": {}}, [(KEY, NEW | {"env": {}}, NEW)], id="our setting goes"),
        pytest.param(NEW, NEW | {"timeout": 5}, [], id="the user's setting stays"),
        pytest.param(
            OLD,
            OLD | {"timeout": 5},
            [(KEY, OLD | {"timeout": 5}, NEW | {"timeout": 5})],
            id="the user's setting outlasts an update",
        ),
        pytest.param(
            OLD | {"env": {"A": "1"}},
            OLD | {"env": {"A": "1", "MINE": "2"}},
            [(KEY, OLD | {"env": {"A": "1", "MINE": "2"}}, NEW | {"env": {"MINE": "2"}})],
            id="so does one inside a table of ours",
        ),
    ],
)
def test_a_wanted_entry_changes_only_where_it_differs(was, present, expected):
    draft = planned(holding(present, mine=THEIRS), owning(was), WANT)
    assert (changes(draft), owned(draft), draft.clashes) == (expected, [NEW], [])


@pytest.mark.parametrize(
    ("present", "expected", "warnings"),
    [
        (OLD, [(KEY, OLD, None)], []),
        (None, [], []),
        (THEIRS, [], [f"the entry `one` in {PLACE} has been edited, so it stays; it is yours now"]),
    ],
)
def test_an_unwanted_entry_goes_unless_the_user_has_edited_it(present, expected, warnings):
    draft = planned(holding(present), owning(OLD), [])
    assert (changes(draft), draft.warnings, draft.receipts["configs"]) == (expected, warnings, {})


@pytest.mark.parametrize(("was", "cause"), [(None, "is not capstore's"), (OLD, "has been edited")])
def test_the_users_entry_is_a_clash_that_a_backup_settles(was, cause):
    assert planned(holding(THEIRS), owning(was), WANT).clashes == [f"{PLACE} has an entry `one` that {cause}"]
    draft = planned(holding(THEIRS), owning(was), WANT, may_back_up=True)
    assert (kinds(draft.plan), changes(draft), draft.clashes) == ("save edit activate", [(KEY, THEIRS, NEW)], [])
    assert [backup["config"]["keys"] for backup in draft.receipts["backups"]] == [[KEY]]


def test_an_add_backs_up_the_users_equal_entry_so_that_a_rollback_returns_it():
    draft = planned(holding(NEW), receipts(), WANT, is_edit=True)
    assert (kinds(draft.plan), owned(draft)) == ("save activate", [NEW])


def test_an_equal_entry_that_is_not_for_adoption_stays_the_users():
    draft = planned(holding(NEW), receipts(), [WantedEntry(KEY, NEW, adopt=False)])
    assert (changes(draft), owned(draft)) == ([], [])


@pytest.mark.parametrize(
    ("text", "made"),
    [
        (None, [["mcpServers"], formats.FILE]),
        ("", [["mcpServers"], formats.TOP]),
        ("{}", [["mcpServers"]]),
        (holding(None), []),
    ],
)
def test_the_receipt_names_the_containers_that_had_to_be_made(text, made):
    assert planned(text, receipts(), WANT).receipts["configs"][PLACE]["made"] == made


@pytest.mark.parametrize(("text", "expected"), [(None, [(["schema"], None, "v1")]), ("{}", [])])
def test_a_filler_goes_only_into_a_new_file(text, expected):
    assert changes(planned(text, receipts(), [WantedEntry(["schema"], "v1", filler=True)])) == expected


def test_an_entry_left_over_from_another_checkout_goes_with_a_note():
    draft = planned(holding(OLD), receipts(), [WantedEntry(KEY, OLD, leftover=True)])
    assert changes(draft) == [(KEY, OLD, None)]
    assert draft.notes == [f"the committed entry `one` leaves {PLACE}, since no profile needs it"]


@pytest.mark.parametrize(("text", "error"), [('{"mcpServers": ', BadInput), (json.dumps({"mine": THEIRS}), Conflict)])
def test_a_file_that_is_broken_or_whose_servers_would_be_hidden_is_refused(text, error):
    with pytest.raises(error, match=PLACE):
        planned(text, receipts(), WANT)


ORIGINAL = '// Mine.\n{"mcpServers": {"one": {"command":   "theirs"}}}'


def rolled_back(edit_since):
    """The plan that undoes an `add --backup`, after the user has had the file."""
    added = planned(ORIGINAL, receipts(), WANT, may_back_up=True).receipts
    text = edit_since(formats.edit("json", ORIGINAL, [(KEY, NEW)], [], PLACE))
    return planned(text, added, [], {added["backups"][0]["saved"]: ORIGINAL}, returning_to=1)


def test_a_rollback_restores_the_bytes_of_a_file_that_nobody_has_touched():
    draft = rolled_back(lambda text: text)
    assert (kinds(draft.plan), draft.receipts["backups"]) == ("write activate delete", [])
    assert only(draft.plan, "write")["arguments"]["new"] == ORIGINAL


def test_a_rollback_restores_only_the_entry_in_a_file_that_has_changed():
    draft = rolled_back(lambda text: "// Later.\n" + text)
    assert (kinds(draft.plan), changes(draft)) == ("edit activate delete", [(KEY, NEW, THEIRS)])


def test_a_rollback_keeps_the_backup_of_an_entry_whose_name_is_taken_again():
    draft = rolled_back(lambda text: holding({"command": "later"}))
    (backup,) = draft.receipts["backups"]
    assert kinds(draft.plan) == "activate"
    assert f"{PLACE} has another `one` now, so your earlier one stays in {backup['saved']}" in draft.warnings


def test_a_rollback_restores_an_entry_with_the_settings_that_were_added_to_ours():
    draft = rolled_back(lambda text: holding(NEW | {"required": True}))
    assert changes(draft) == [(KEY, NEW | {"required": True}, THEIRS | {"required": True})]
    assert (draft.warnings, draft.receipts["backups"]) == ([], [])


def test_an_entry_that_stays_without_its_server_is_called_dead():
    ours = {"command": "capstore", "args": ["mcp-run", "one"]}
    (warning,) = planned(holding(ours | {"required": True}), owning(ours), []).warnings
    assert "can no longer start" in warning
