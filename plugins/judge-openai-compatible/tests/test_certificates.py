"""A server whose certificate comes from a company's own authority."""

import ssl
import sys
from pathlib import Path

import pytest
import trustme


@pytest.fixture
def company(serve, completion, monkeypatch):
    """`company(name)` is the URL of a loopback server certified for `name` by company.pem."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    authority = trustme.CA()
    authority.cert_pem.write_to_path("company.pem")

    def start(name="127.0.0.1"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        return serve(lambda _: completion(), tls=context).url

    return start


@pytest.fixture
def in_the_systems_store(monkeypatch):
    """Makes company.pem the file in which truststore finds the system's authorities."""
    if sys.platform != "linux":
        pytest.skip("other systems keep their store in no file")
    nowhere = ssl.DefaultVerifyPaths(None, None, "", "", "", "")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    store = str(Path("company.pem").resolve())
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [store])


def test_an_authority_in_the_systems_store_is_trusted(in_the_systems_store, company, judge):
    assert judge(company()).metrics["good"].estimate == 1


def test_its_certificate_for_another_name_is_not(in_the_systems_store, company, judge):
    assert "mismatch" in judge(company("other.invalid")).stop_reason


def test_an_unknown_authority_stops_the_run_and_says_how_to_trust_it(company, judge, monkeypatch):
    url = company()
    assert "SSL_CERT_FILE" in judge(url).stop_reason
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    assert judge(url).metrics["good"].estimate == 1
