"""`edgecache download quickdraw`, from a loopback server with the bucket's layout."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

import edgecache
from edgecache.errors import EdgecacheError
from edgecache.pipelines import download
from edgecache.sources.loading import load_sketches
from tests.support import run_cli


def make_lines(word, count=400):
    """Return lines that are longer than the downloader expects, so that it needs several ranges."""
    stroke = [list(range(200)), list(range(200))]
    records = ({"word": word, "key_id": str(index), "drawing": [stroke]} for index in range(count))
    return [json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in records]


class BucketHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files.get(unquote(self.path).removesuffix(".ndjson")[1:], 404)
        status, body = (content, b"") if isinstance(content, int) else (200, content)
        if status == 200 and self.server.supports_ranges:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            body = content[first : last + 1]
            status = 206 if body else 416
        self.server.sent_byte_count += len(body)
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), BucketHandler) as server:
        words = ("cat", "sea turtle", "teddy-bear", "The Mona Lisa")
        server.files = {word: b"".join(make_lines(word)) for word in words}
        server.supports_ranges, server.sent_byte_count = True, 0
        monkeypatch.setattr(download, "QUICKDRAW_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_first_doodles_are_saved_and_missing_words_are_named(bucket, tmp_path, caplog):
    names = ["Cat", "sea_turtle", "teddy bear", "mona lisa", "geyser", "../cat"]
    (file := tmp_path / "words.txt").write_text("\r\n".join(names))
    arguments = [file, "--out", tmp_path / "out", "--per-class", 30, "--json"]
    counts = json.loads(run_cli("download", "quickdraw", *arguments).stdout)
    assert counts == dict(zip(names, [30, 30, 30, 30, 0, 0], strict=True))
    assert "lacks geyser, ../cat" in caplog.text
    assert (tmp_path / "out/cat.ndjson").read_bytes() == b"".join(make_lines("cat", 30))
    assert bucket.sent_byte_count < 0.1 * sum(map(len, bucket.files.values()))
    labels = set(load_sketches(tmp_path / "out", split="train").sketches.values())
    assert labels == {"cat", "sea turtle", "teddy-bear", "mona lisa"}


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_repeated_call_only_extends_files(supports_ranges, bucket, tmp_path):
    bucket.supports_ranges = supports_ranges
    bucket.files["cat"] = bucket.files["cat"].rstrip()
    for per_class, expected_count in ((3, 3), (1000, 400)):
        counts = edgecache.download_quickdraw(["cat"], tmp_path, per_class=per_class)
        assert counts == {"cat": expected_count}
    bucket.files["cat"] = 403
    assert edgecache.download_quickdraw(["cat"], tmp_path, per_class=5) == {"cat": 400}
    assert (tmp_path / "cat.ndjson").read_bytes() == b"".join(make_lines("cat"))


@pytest.mark.parametrize(
    ("content", "message"),
    [(403, "HTTP 403"), (404, "lacks cat"), (b"<html>", "other than"), (b"", "other than")],
)
def test_failed_download_saves_nothing(content, message, bucket, tmp_path):
    bucket.files["cat"] = content
    with pytest.raises(EdgecacheError, match=message):
        edgecache.download_quickdraw(["cat"], tmp_path)
    assert not list(tmp_path.glob("*.ndjson"))


@pytest.mark.parametrize("content", [b"notes", b'{"word": "cat", "drawing": []}\n'])
def test_file_of_the_user_is_not_overwritten(content, bucket, tmp_path):
    (tmp_path / "cat.ndjson").write_bytes(content)
    with pytest.raises(EdgecacheError, match="not overwritten"):
        edgecache.download_quickdraw(["cat"], tmp_path)
    assert (tmp_path / "cat.ndjson").read_bytes() == content
