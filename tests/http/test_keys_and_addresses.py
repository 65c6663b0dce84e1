"""`oloproof.http` on its own. The plugins that use it test it against servers."""

from urllib.parse import quote

import pytest

from oloproof import ConfigError
from oloproof.http import Keys, from_environment, is_loopback, origin, parse_url

KEY = "made-up/key+0123456789"


@pytest.mark.parametrize("text", ["", "example.com", "ftp://example.com", "http://a:99999"])
def test_a_bad_url_is_refused_without_being_repeated(text):
    with pytest.raises(ConfigError, match="http://") as refused:
        parse_url(f"{text}/?key={KEY}")
    assert KEY not in str(refused.value)


def test_an_origin_leaves_out_all_that_could_be_a_key():
    url = parse_url(" https://me:secret@example.com:8443/secret?key=secret ")
    assert origin(url) == "https://example.com:8443"


@pytest.mark.parametrize(
    ("host", "is_local"),
    [("localhost", True), ("[::1]", True), ("localhost.example.com", False), ("192.0.2.1", False)],
)
def test_only_this_machine_is_loopback(host, is_local):
    assert is_loopback(parse_url(f"http://{host}")) == is_local


@pytest.mark.parametrize("echo", [KEY, quote(KEY, ""), KEY.replace("/", r"\/")])
def test_a_key_is_hidden_however_a_server_echoes_it(echo):
    keys = Keys(parse_url("https://example.com"), {"authorization": f"Bearer {KEY}"}, [])
    assert keys.hide(f"bad key {echo}") == "bad key [hidden]"
    assert keys.excerpt(f"bad\nkey {echo}.") == "bad key [hidden]"


def test_a_key_given_in_place_of_its_variable_is_not_repeated(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", f" {KEY}\n")
    assert from_environment("SHOP_KEY") == KEY
    with pytest.raises(ConfigError, match="never the key itself") as refused:
        from_environment(KEY)
    assert KEY not in str(refused.value)
