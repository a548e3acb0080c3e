import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gradrace.datasets import cleveland, download
from gradrace.errors import InputError

GOOD = cleveland.PACKAGED.read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/silent":
            self.rfile.read()  # until the client gives up
            return
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("Content-Length", str(len(GOOD)))
        self.end_headers()
        self.wfile.write({"/wrong": GOOD[::-1], "/cut": GOOD[:1000]}.get(self.path, GOOD))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_good_file(server, tmp_path):
    assert f"{server}/good" in download(tmp_path / "heart.data", f"{server}/good")
    assert (tmp_path / "heart.data").read_bytes() == GOOD


def test_uci_stands_for_its_address(server, tmp_path, monkeypatch):
    monkeypatch.setattr(cleveland, "UCI", f"{server}/original")
    assert f"{server}/original" in download(tmp_path / "heart.data", "uci")


@pytest.mark.parametrize("earlier", [[], [GOOD]], ids=["first", "again"])
@pytest.mark.parametrize(
    ("page", "message"),
    [("wrong", "SHA-256"), ("absent", "404"), ("cut", "Could not"), ("silent", "timed out")],
)
def test_a_failure_leaves_the_folder_as_it_was(server, tmp_path, page, message, earlier):
    target = tmp_path / "heart.data"
    if earlier:
        download(target)
    with pytest.raises(InputError, match=message):
        download(target, f"{server}/{page}", timeout=0.1 if page == "silent" else 30)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == earlier


def test_text_that_is_no_address(tmp_path):
    with pytest.raises(InputError, match="Check the address"):
        download(tmp_path / "heart.data", "no address")
