"""check_judge_provider passes the scaffold's provider, and fails it after each careless edit."""

from pathlib import Path

import pytest

from oloproof.plugin import ModelReply
from oloproof.testing import check_judge_provider


def reply(text, finish_reason):
    return {"text": text, "ended": {"stop": "done", "length": "token_limit"}[finish_reason]}


@pytest.fixture
def scaffold(cli, site):
    def install(old="", new=""):
        cli("plugins", "new", "acme", "--kind", "judge-provider", "--dir", "acme")
        source = Path("acme/src")
        files = {path.relative_to(source): path.read_text() for path in source.rglob("*.py")}
        edited = Path("oloproof_acme/extension.py")
        assert old in files[edited]
        files[edited] = files[edited].replace(old, new)
        site("oloproof-acme", files, "[oloproof.plugins.v1]\nacme = oloproof_acme.plugin\n")

    return install


def test_the_scaffold_passes_and_its_example_reaches_a_gate(scaffold, serve, cli, monkeypatch):
    scaffold()
    assert check_judge_provider("acme", reply).json["model"] == "some-model"
    server = serve(lambda request: reply('{"pass": true}', "stop"))
    run = ("run", "acme/example", "--base-url", server.url)
    assert "ACME_API_KEY" in cli(*run, code=2).err
    monkeypatch.setenv("ACME_API_KEY", "made-up\n")
    assert cli(*run, "--json").json()["gate"]["action"] == "ALLOW"
    assert server.requests[0].headers["Authorization"] == "Bearer made-up"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('name = "acme"', 'name = "fake"', "registered under"),
        ('"token_limit": "length"', '"token_limit": "stop"', 'for "length"'),
        ("request.messages", "request.messages[1:]", "system message did not reach"),
        ("Bearer {self._key}", "Bearer", "not sent in a header"),
        ('(__name__, "client")', "object()", "opens a connection"),
        ('.replace(self._key, "[key]")', "", "holds the key"),
        (", retry_after(response.headers)", "", "pass on the wait"),
        (" or status >= 500", "", "HTTP 500 .* should raise TransientError"),
        ("except httpx.RequestError", "except httpx.ReadTimeout", "a dropped connection"),
        ("return FatalError", "return CaseError", "HTTP 401 .* should raise FatalError"),
        ("ValueError, LookupError", "ValueError", "HTTP 200 .* not KeyError"),
        ('usage.get("input", 0)', "1", "should give ModelReply"),
        ("> MAX_REPLY_SIZE", "> 2 * MAX_REPLY_SIZE", "over MAX_REPLY_SIZE"),
    ],
)
def test_the_check_names_the_fault(scaffold, old, new, complaint):
    scaffold(old, new)
    with pytest.raises(AssertionError, match=complaint):
        check_judge_provider("acme", reply, [(200, reply("Yes", "stop"), ModelReply("Yes"))])
