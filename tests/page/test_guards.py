"""Where the page listens, and whom it answers."""

import base64
import gzip
import socket
import sys

import pytest
from gnuradio.specsense.station.web.access import Access
from gnuradio.specsense.station.web.server import Page
from page_support import station

TOKEN = "s3cret:ünï"
EVERY_KIND = (
    "/",
    "/static/main.js",
    "/api/emitters",
    "/metrics",
    "/healthz",
    "/download/events.csv",
    "/recordings/a",
    "/x",
)


def basic(text):
    return f"Basic {base64.b64encode(text.encode()).decode()}"


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "[::]:0"])
@pytest.mark.parametrize("token", [None, "", " "])
def test_another_address_than_loopback_needs_a_token(listen, token, monkeypatch):
    if token is not None:
        monkeypatch.setenv("SPECSENSE_TOKEN", token)
    with pytest.raises(ValueError, match="needs a token: set the environment variable SPECSENSE_TOKEN"):
        Access.of(listen)


def test_with_a_token_it_may_listen_everywhere_under_its_own_name(monkeypatch):
    monkeypatch.setenv("SPECSENSE_TOKEN", TOKEN)
    access = Access.of("0.0.0.0:0")
    assert access.knows_host(f"{socket.gethostname()}:8080")
    assert access.url(8080) == f"http://{socket.gethostname()}:8080"
    assert "s3cret" not in repr(access)


@pytest.mark.parametrize(
    "listen", ["8080", ":8080", "localhost", "localhost:65536", "http://localhost:80", "::1:80"]
)
def test_a_malformed_address_is_refused(listen, tmp_path):
    with pytest.raises(ValueError, match="write HOST:PORT"):
        Page(listen, tmp_path / "station.db", "roof")


def test_a_port_in_use_is_named_and_is_free_again_afterwards(tmp_path):
    with station(tmp_path) as first:
        listen = first.url.removeprefix("http://")
        assert first.request("/").status == 200
        with pytest.raises(ValueError, match=f"{listen}: another program uses that port"):
            Page(listen, tmp_path / "other.db", "roof")
    with station(tmp_path, listen=listen) as second:
        assert second.request("/").status == 200


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(ValueError, match=r"needs uvicorn: run `pip install '\.\[station\]'`"):
        Page("127.0.0.1:0", tmp_path / "station.db", "roof")


def test_a_token_is_needed_for_everything_once_it_is_set(tmp_path, monkeypatch, capfd, caplog):
    monkeypatch.setenv("SPECSENSE_TOKEN", TOKEN)
    with station(tmp_path) as running:
        for path in EVERY_KIND:
            reply = running.request(path)
            assert (reply.status, reply.headers["www-authenticate"][:6]) == (401, "Basic ")
        for wrong in (
            "Bearer",
            "Bearer s3cret",
            f"Token {TOKEN}",
            "Basic ?",
            "Basic é",
            basic(TOKEN),
            basic("me:"),
        ):
            assert running.request("/api/emitters", Authorization=wrong.encode()).status == 401
        assert running.request("/api/emitters?token=s3cret:%C3%BCn%C3%AF").status == 401
        for right in (f"Bearer {TOKEN}", f"bearer {TOKEN}", basic(f"me:{TOKEN}"), basic(f":{TOKEN}")):
            assert running.request("/api/emitters", Authorization=right.encode()).status == 200
        assert "s3cret" not in running.url
    assert "s3cret" not in "".join(capfd.readouterr()) + caplog.text


def test_only_addresses_and_known_names_are_answered(tmp_path, monkeypatch):
    monkeypatch.setenv("SPECSENSE_HOSTS", "Roof.example.org, proxy.example:8443")
    with station(tmp_path) as running:
        for host in (
            "localhost:9000",
            "LOCALHOST.",
            "127.0.0.1",
            "[::1]:80",
            "roof.example.org",
            "proxy.example",
        ):
            assert running.request("/api/emitters", Host=host).status == 200
        for host in (
            "other.example",
            "localhost.other.example",
            "127.0.0.1.other.example",
            "a@localhost",
            "",
        ):
            for path in EVERY_KIND:
                reply = running.request(path, Host=host, X_Forwarded_Host="localhost")
                assert (reply.status, "SPECSENSE_HOSTS" in reply.text) == (403, True)
    monkeypatch.setenv("SPECSENSE_HOSTS", "*")
    with pytest.raises(ValueError, match=r"SPECSENSE_HOSTS holds '\*'"):
        Access.of("127.0.0.1:0")


def test_nothing_can_be_changed_and_every_answer_has_the_policy(monitor):
    for path in EVERY_KIND:
        for method in ("POST", "PUT", "DELETE", "OPTIONS"):
            reply = monitor.request(path, method)
            assert (reply.status, reply.headers["allow"]) == (405, "GET, HEAD")
        reply = monitor.request(path, "HEAD")
        assert (reply.status in (200, 404, 503), reply.body) == (True, b"")
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert "access-control-allow-origin" not in reply.headers


def test_scripts_are_compressed_and_cached_and_no_other_file_is_served(monitor):
    reply = monitor.request("/static/bokeh.min.js", Accept_Encoding="gzip")
    assert gzip.decompress(reply.body) == monitor.request("/static/bokeh.min.js").body
    assert monitor.request("/static/bokeh.min.js", If_None_Match=reply.headers["etag"]).status == 304
    for name in ("../server.py", "%2e%2e/server.py", "views", "", "%00"):
        assert monitor.request(f"/static/{name}").status == 404
