"""Reading a server's entry in a host's config."""

import pytest

from capstore.resolver.capabilities.mcp_config import read_entry


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (
            {"type": "local", "command": ["x", "y"], "environment": {"A": "{env:A}"}},
            {"command": "x", "args": ("y",), "env": ("A",)},
        ),
        ({"command": "x", "env": {"A": "${{ secrets.B }}"}}, {"env": ("B",), "variables": {"A": "${B}"}}),
        (
            {"command": "x", "env_vars": ["A"], "args": ["--api-key", "hunter2-hunter2"]},
            {"args": ("--api-key", "${S_API_KEY}"), "env": ("S_API_KEY",), "optional_env": ("A",)},
        ),
        ({"command": "x", "args": ["postgres://me:hunter2@db/x"]}, {"args": ("postgres://me:${S_PASSWORD}@db/x",)}),
        (
            {"httpUrl": "https://x/?key=hunter2", "headers": {"Authorization": "Bearer hunter2"}},
            {"url": "https://x/?key=${S_KEY}", "headers": {"Authorization": "Bearer ${S_TOKEN}"}},
        ),
        ({"url": "https://x", "bearer_token_env_var": "T"}, {"headers": {"Authorization": "Bearer ${T}"}}),
    ],
)
def test_each_hosts_dialect(stated, expected):
    launch = read_entry("s", stated, "file").launch
    assert (vars(launch) | vars(launch.remote or launch)).items() >= expected.items()


@pytest.mark.parametrize(
    "words", [["-e", "GITHUB_PAT=hunter234"], ["--key", "hunter234"], ["https://hunter234@example.com/x"]]
)
def test_a_likely_secret_in_an_argument_becomes_a_reference(words):
    converted = read_entry("own", {"command": "cat", "args": words}, "file")
    assert "hunter" not in str(converted)
    assert list(converted.launch.env) == converted.secrets != []
