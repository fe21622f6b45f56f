"""The HTTP API, called in this process. No test binds or contacts an address but loopback."""

import base64
import copy
import io
import os
import shutil
import socket
from dataclasses import replace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image

import edgecache
from edgecache.inference.search import PhotoIndex
from edgecache.pipelines.draw import collection
from edgecache.pipelines.draw.http_requests import MAX_UPLOAD_BYTES
from edgecache.pipelines.draw.server import Server
from tests.support import run_cli, run_cli_expecting_error

STROKES = "[[[0, 9], [0, 9]]]"
AUTHORIZATION = {"Authorization": "Bearer secret"}
REMOTE_CLIENT = ("192.0.2.1", 50000)  # only a value in the ASGI scope


@pytest.fixture(scope="module")
def classifier(demo_run):
    return edgecache.load_classifier(demo_run)


def create_client(model, client=("127.0.0.1", 50000), **options):
    return TestClient(edgecache.create_app(model, **options), "http://localhost", client=client)


def get_error(response):
    return response.status_code, response.json()["code"]


def test_raw_and_multipart_uploads_give_the_library_prediction(classifier, synthetic_dataset):
    client, file = create_client(classifier), synthetic_dataset / "sketch/car/0000.png"
    content, expected = file.read_bytes(), classifier.predict(file.read_bytes(), 2)[0].to_dict()
    expected["model_id"] = client.get("/model").json()["id"]
    for upload in (
        {"content": content},
        {"content": content, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"files": {"file": ("car.png", content)}},
        {"files": {"image": (None, b"data:image/png;base64," + base64.b64encode(content))}},
    ):
        assert client.post("/predict?top=2&seen=false", **upload).json() == expected
    body = client.post("/predict", content=content).json()
    assert (len(body["top"]), body["seen"][:14]) == (5, "data:image/png")
    assert len(client.post("/predict?top=99", content=content).json()["top"]) == 6
    png = client.post("/picture", files={"file": content}).content
    assert Image.open(io.BytesIO(png)).size == (768, 768)


def test_name_that_is_not_valid_utf_8_is_escaped(classifier):
    model, classes = copy.copy(classifier), [os.fsdecode(b"caf\xe9"), *classifier.classes[1:]]
    model.card = replace(classifier.card, classes=classes)
    assert create_client(model).get("/model").json()["classes"] == classes


def test_invalid_and_oversized_requests_get_a_json_error(classifier, synthetic_dataset):
    client, oversized_body = create_client(classifier), bytes(MAX_UPLOAD_BYTES + 1)
    image_path = synthetic_dataset / "sketch/car/0000.png"
    multipart_header = {"Content-Type": "multipart/form-data; boundary=a"}
    for path, options, expected in [
        ("/predict", {"content": oversized_body}, (413, "too_large")),
        ("/predict", {"content": iter([oversized_body])}, (413, "too_large")),  # chunked
        ("/picture", {"files": {"file": oversized_body}}, (413, "too_large")),
        ("/predict", {"content": "[]"}, (422, "empty_sketch")),
        ("/predict", {"files": {"file": (None, str(image_path))}}, (422, "unknown_format")),
        ("/predict", {"content": image_path.read_bytes()[:200]}, (422, "invalid_sketch")),
        ("/predict", {"files": {"a": STROKES, "b": STROKES}}, (422, "invalid_request")),
        ("/predict", {"content": "text", "headers": multipart_header}, (422, "invalid_request")),
        ("/predict?top=0", {"content": STROKES}, (422, "invalid_request")),
        ("/predict?matches=1", {"content": STROKES}, (404, "not_found")),
        ("/search", {"content": STROKES}, (404, "not_found")),
        ("/collect?label=car", {"content": STROKES}, (404, "not_found")),
    ]:
        assert get_error(client.post(path, **options)) == expected, path


def test_server_without_token_accepts_only_same_site_loopback_requests(classifier):
    client = create_client(classifier)
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        response = client.get("/", headers={"Host": host, "Origin": f"http://{host}"})
        assert response.status_code == 200
        assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
    for headers in (
        *({"Host": host} for host in ("other.invalid", "localhost.other.invalid", "[", "")),
        *({"Origin": url} for url in ("http://other.invalid", "http://localhost:1", "null")),
    ):
        assert get_error(client.post("/predict", content=STROKES, headers=headers))[0] == 403
    assert get_error(create_client(classifier, REMOTE_CLIENT).get("/model")) == (403, "forbidden")


def test_token_protects_every_documented_endpoint_but_health(classifier):
    client = create_client(classifier, REMOTE_CLIENT, token="secret")
    client.headers["Host"] = "server.invalid"
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/model", "/predict", "/search", "/picture", "/collect", "/health"} < paths.keys()
    for path in paths.keys() - {"/health"}:
        ((method, operation),) = paths[path].items()
        assert operation["security"]
        for value in (b"", b"Bearer secre", b"Basic secret", b"Bearer \xe9"):
            response = client.request(method, path, headers={"Authorization": value})
            assert get_error(response) == (401, "invalid_token")
    assert (client.get("/health").json(), client.get("/").status_code) == ({"status": "ok"}, 200)
    assert client.post("/predict", content=STROKES, headers=AUTHORIZATION).status_code == 200
    cross_site_headers = AUTHORIZATION | {"Origin": "http://other.invalid"}
    assert client.get("/model", headers=cross_site_headers).status_code == 403


def test_allowed_origin_can_read_results_and_errors(classifier):
    client = create_client(classifier, token="secret", allow_origins=["HTTPS://App.invalid:443/"])
    client.headers["Origin"] = "https://app.invalid"
    preflight_headers = {
        "Access-Control-Request-Method": "DELETE",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    responses = [
        client.options("/collect/0", headers=preflight_headers),
        client.get("/model", headers=AUTHORIZATION),
        client.get("/model"),
        client.get("/model", headers=AUTHORIZATION | {"Origin": "http://app.invalid"}),
    ]
    assert [(r.status_code, r.headers.get("Access-Control-Allow-Origin")) for r in responses] == [
        *((status, "https://app.invalid") for status in (200, 200, 401)),
        (403, None),
    ]


def test_application_works_under_a_path_prefix(demo_run):
    (parent := FastAPI()).mount("/sketch", edgecache.create_app(demo_run))
    client = TestClient(parent, "http://localhost")
    assert "<canvas" in client.get("/sketch/").text
    assert client.post("/sketch/predict", content=STROKES).status_code == 200


def test_collect_validates_saves_once_and_deletes(
    classifier, synthetic_dataset, tmp_path, monkeypatch
):
    client = create_client(classifier, collect=tmp_path)
    image = (synthetic_dataset / "sketch/car/0000.png").read_bytes()

    def save_sketch(label, content):
        return client.post("/collect", content=content, params={"label": label})

    assert save_sketch("../x", STROKES).status_code == save_sketch("car", "[]").status_code == 422
    saved = save_sketch("car", image).json()
    file_size = (tmp_path / "drawings.ndjson").stat().st_size
    monkeypatch.setattr(collection, "MAX_COLLECTION_BYTES", file_size)
    assert get_error(save_sketch("car", STROKES)) == (503, "unavailable")
    assert save_sketch("car", image).json() == saved == {"saved": "car", "id": saved["id"]}
    assert edgecache.evaluate(classifier, tmp_path)["sketches"] == 1
    deletions = [client.delete(f"/collect/{saved['id']}").json()["deleted"] for _ in range(2)]
    assert deletions == [True, False]


def test_search_matches_the_library_and_survives_a_missing_cache(
    default_recipe_run, cache_with_text, synthetic_dataset, tmp_path
):
    model = edgecache.load_classifier(default_recipe_run)
    cache = shutil.copytree(cache_with_text, tmp_path / "cache")
    client, (expected,) = (
        create_client(model, cache=cache),
        PhotoIndex(model, cache).search(STROKES),
    )
    source = synthetic_dataset.resolve()
    matches = client.post("/search", content=STROKES).json()["matches"]
    assert [(str(source / m["path"]), m["label"], m["score"]) for m in matches] == [
        match[:3] for match in expected.matches
    ]
    assert str(source) not in str(matches)
    body = client.post("/predict?matches=2&thumbnails=true", content=STROKES).json()
    assert [match.pop("thumbnail")[:15] for match in body["matches"]] == ["data:image/jpeg"] * 2
    assert body["matches"] == matches[:2]
    cache.rename(tmp_path / "moved")
    assert get_error(client.post("/search", content=STROKES)) == (503, "unavailable")
    assert client.post("/predict", content=STROKES).status_code == 200


def test_command_requires_a_token_before_binding_beyond_loopback(demo_run, monkeypatch):
    addresses, create_server = [], socket.create_server

    def bind_loopback(address, **_):
        addresses.append(address)
        return create_server(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "create_server", bind_loopback)
    monkeypatch.setattr(Server, "run", lambda *_: None)
    monkeypatch.setenv("EDGECACHE_TOKEN", "")
    for host in ("0.0.0.0", "::", "", "server.invalid"):
        assert "requires a token" in run_cli_expecting_error("draw", demo_run, "--host", host)
    assert addresses == []
    monkeypatch.setenv("EDGECACHE_TOKEN", "secret")
    assert "secret" not in run_cli("draw", demo_run, "--host", "0.0.0.0").output
    assert addresses == [("0.0.0.0", 8000)]


def test_command_reports_invalid_options(demo_run, cache):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for options, expected in [
            ([], "another --host or --port"),
            (["--allow-origin", "app.invalid"], "SCHEME://HOST"),
            (["--token", "two words"], "without spaces"),
            (["--cache", cache], "no feature space"),
        ]:
            arguments = ["draw", demo_run, "--port", listener.getsockname()[1], *options]
            assert expected in run_cli_expecting_error(*arguments)
