"""The drawing page, in a real browser."""

import io
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from importlib import resources

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import edgecache
from edgecache.models.serialization import load_model, save_model
from edgecache.pipelines.draw import collection
from edgecache.pipelines.draw.batching import BatchWorker
from edgecache.pipelines.draw.server import Server
from tests.browser.support import BOX, ROOF, count_ink_values, draw_stroke, locate_predictions
from tests.support import HTML_MARKUP

# Divides the delays of retries and of "Waiting for a prediction" by ten.
SHORTEN_TIMERS = """{
  const original = setTimeout;
  window.setTimeout = (callback, delay) => original(callback, delay / 10);
}"""
SMALL_BOX = [(20, 20), (120, 20), (120, 120), (20, 120)]


@pytest.fixture(scope="module")
def classifier(demo_run, tmp_path_factory):
    """A classifier with HTML markup in every class name."""
    config, network = load_model(demo_run)
    file = tmp_path_factory.mktemp("models") / "marked.safetensors"
    save_model(
        file, replace(config, classes=[name + HTML_MARKUP for name in config.classes]), network
    )
    return edgecache.load_classifier(file)


@contextmanager
def serve_model(model, port=0, **options):
    server = Server(edgecache.create_app(model, **options), "127.0.0.1", port)
    (thread := threading.Thread(target=server.serve_forever, daemon=True)).start()
    try:
        yield server
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def collection_file(tmp_path_factory):
    return tmp_path_factory.mktemp("collected") / "drawings.ndjson"


@pytest.fixture(scope="module")
def server(classifier, collection_file):
    with serve_model(classifier, collect=collection_file.parent) as server:
        yield server


@pytest.fixture
def page(blank_page, server, collection_file):
    collection_file.write_bytes(b"")
    blank_page.goto(server.url)
    expect(blank_page.locator("#show-classes")).to_have_text("6 classes")
    return blank_page


def read_saved_labels(collection_file):
    lines = collection_file.read_text().strip().splitlines()
    return [json.loads(line)["word"].removesuffix(HTML_MARKUP) for line in lines]


def poll_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def select_class(page, button, query):
    page.press(button, "Enter")
    page.fill("#search", query)
    page.press("#search", "Enter")


def capture_request(page, action, *arguments):
    """Run `action`, wait until the page shows the prediction, and return the strokes it sent."""
    with page.expect_response("**/predict") as sent:
        action(*arguments)
    expect(page.locator("#network-input")).to_have_attribute("src", sent.value.json()["seen"])
    return sent.value.request.post_data_json


def test_page_predicts_after_each_stroke_and_keeps_history(page, classifier):
    first, both = (
        capture_request(page, draw_stroke, page, BOX),
        capture_request(page, draw_stroke, page, ROOF),
    )
    assert (len(first), len(both)) == (1, 2)
    expect(locate_predictions(page)).to_have_text(
        [label for label, _ in classifier.predict(both)[0].top]
    )
    assert capture_request(page, page.click, "#undo") == first
    assert capture_request(page, page.click, "#redo") == both
    assert capture_request(page, page.reload) == both
    page.click("#clear")
    expect(locate_predictions(page)).to_have_count(0)
    page.tap("canvas")
    expect(page.locator("#message")).to_contain_text("Not sure")


def test_pointer_outside_canvas_or_resting_finger_draws_nothing(page):
    strokes = capture_request(
        page, draw_stroke, page, [(50, 50), (900, 60), (900, 300), (60, 300), (50, 400)]
    )
    assert len(strokes) == 2
    assert max(max(map(max, stroke)) for stroke in strokes) == 768
    page.click("#clear")
    touch, box = page.context.new_cdp_session(page), page.locator("canvas").bounding_box()

    def dispatch_touch(kind, *positions):
        points = [
            {"x": box["x"] + x, "y": y, "id": index} for index, (x, y) in enumerate(positions)
        ]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    dispatch_touch("touchStart", (30, 30))
    dispatch_touch("touchStart", (30, 30), (100, 100))
    dispatch_touch("touchMove", (30, 30), (300, 300))
    assert len(capture_request(page, dispatch_touch, "touchEnd")) == 1


def test_readable_file_is_displayed_and_invalid_file_is_ignored(page, synthetic_dataset):
    ink = 255 - np.array(Image.open(synthetic_dataset / "sketch/star/0000.png").convert("L"))
    Image.fromarray(np.dstack([np.full_like(ink, 255), ink])).save(tiff := io.BytesIO(), "TIFF")
    with page.expect_response("**/predict"):
        page.set_input_files("#file", {"name": "a.tif", "mimeType": "", "buffer": tiff.getvalue()})
    assert (before := count_ink_values(page)) > 1000
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_have_text(
        "a.png could not be opened. It is not an image or a drawing. Try a PNG, JPEG or SVG file."
    )
    expect(page.get_by_role("alert")).to_have_css("color", "rgb(140, 29, 24)")
    assert count_ink_values(page) == before
    draw_stroke(page, ROOF)
    assert count_ink_values(page) > before
    expect(page.locator("#error")).to_be_hidden()


def test_stale_predictions_are_hidden_and_failed_request_is_retried(page):
    capture_request(page, draw_stroke, page, BOX)
    pending_routes = []
    page.route("**/predict", lambda route: pending_routes.append(route), times=1)
    page.evaluate(f"() => {SHORTEN_TIMERS}")
    draw_stroke(page, ROOF)
    expect(locate_predictions(page)).to_have_count(0)
    pending_routes[0].abort()
    expect(locate_predictions(page)).to_have_count(5)


def test_superseded_requests_are_cancelled_before_inference(page, classifier, monkeypatch):
    futures, batch_sizes, is_released = [], [], threading.Event()
    submit, compute_outputs = BatchWorker.submit, classifier.compute_outputs

    def record_future(worker, query):
        futures.append(submit(worker, query))
        return futures[-1]

    def compute_after_release(views):
        batch_sizes.append(len(views))
        is_released.wait(30)
        return compute_outputs(views)

    monkeypatch.setattr(BatchWorker, "submit", record_future)
    monkeypatch.setattr(classifier, "compute_outputs", compute_after_release)
    for index in range(4):
        draw_stroke(page, [(20, 20), (200, 50 * index)])
        poll_until(lambda: batch_sizes and len(futures) > index)  # noqa: B023
    poll_until(lambda: futures[1].cancelled() and futures[2].cancelled())
    is_released.set()
    expect(locate_predictions(page)).to_have_count(5)
    assert batch_sizes == [1, 1]


def test_canvas_never_moves_and_controls_fit_the_viewport(page):
    body = {
        "label": "cup",
        "known": True,
        "model_id": page.request.get(page.url + "model").json()["id"],
    }
    body["top"] = [{"label": page.inner_text("#task"), "probability": 0.2}] * 5
    page.route("**/predict", lambda route: route.fulfill(json=body))
    measure_layout = """() => {
      const getBox = (element) => element.getBoundingClientRect().toJSON();
      const buttons = [...document.querySelectorAll("main button:not([hidden])")].map(getBox);
      const boxes = [...buttons, ...[...document.querySelectorAll("li:nth-child(3)")].map(getBox)];
      return {
        canvas: getBox(sketch),
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        bottom: Math.max(getBox(sketch).bottom, ...boxes.map((box) => box.bottom)),
        buttonSide: Math.min(...buttons.flatMap((box) => [box.width, box.height])),
      };
    }"""
    sizes = [(320, 454), (360, 640), (390, 664), (768, 954), (683, 650), (667, 331)]

    def measure_layouts():
        for width, height in sizes:
            page.set_viewport_size({"width": width, "height": height})
            yield page.evaluate(measure_layout)

    blank_layouts = list(measure_layouts())
    draw_stroke(page, SMALL_BOX)
    expect(page.locator("#recognized")).to_be_visible()
    expect(page.locator("#relabel")).to_be_visible()
    for size, blank_layout, layout in zip(sizes, blank_layouts, measure_layouts(), strict=True):
        assert layout["canvas"] == blank_layout["canvas"], size
        assert layout["overflow"] == 0, size
        assert layout["bottom"] <= size[1], size
        assert layout["buttonSide"] >= 44, size


def test_enter_selects_only_an_unambiguous_class(page):
    select_class(page, "#show-classes", "a")
    expect(page.locator("dialog")).to_be_visible()
    page.fill("#search", " HOU")
    expect(page.locator("#classes button")).to_have_text(["house" + HTML_MARKUP])
    page.press("#search", "Enter")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("#task")).to_have_text("house" + HTML_MARKUP)


def test_double_click_saves_once_and_undo_works_after_a_reload(
    page, classifier, collection_file, tmp_path
):
    capture_request(page, draw_stroke, page, BOX)
    ink_count = count_ink_values(page)
    page.dblclick("#relabel")
    page.fill("#search", "star")
    page.dblclick("#classes button")  # the canvas is under this button
    expect(page.locator("#save-status")).to_have_text(f"Saved as star{HTML_MARKUP}.")
    assert count_ink_values(page) == ink_count
    assert page.locator("img").count() == 1  # the markup in the names was not parsed
    adapted = edgecache.adapt(classifier, collection_file.parent, out=tmp_path / "adapted")
    assert adapted.head.counts.tolist() == [name.startswith("star") for name in adapted.classes]
    page.reload()
    expect(page.locator("#save-status")).to_contain_text("Saved as star")
    expect(page.locator("#relabel")).to_be_hidden()
    page.dblclick("#undo-save")
    expect(page.locator("#save-status")).to_have_text("No longer saved.")
    expect(page.locator("dialog")).to_be_hidden()
    assert read_saved_labels(collection_file) == []


def test_save_with_a_lost_response_stays_pending_and_is_stored_once(
    page, collection_file, monkeypatch
):
    status, pending_routes = page.locator("#save-status"), []
    capture_request(page, draw_stroke, page, BOX)
    page.route("**/collect?*", lambda route: pending_routes.append(route), times=1)
    select_class(page, "#relabel", "star")
    expect(status).to_contain_text("Saving as star")
    expect(page.locator("#relabel")).to_be_disabled()
    pending_routes[0].fetch()
    assert read_saved_labels(collection_file) == ["star"]
    page.route("**/collect?*", lambda route: route.abort())
    pending_routes[0].abort()
    expect(status).to_contain_text("Still saving")
    page.add_init_script(SHORTEN_TIMERS)
    page.reload()
    expect(status).to_contain_text("Still saving")
    page.unroute_all()
    expect(status).to_contain_text("Saved as star")
    assert read_saved_labels(collection_file) == ["star"]

    monkeypatch.setattr(collection, "MAX_COLLECTION_BYTES", 0)
    draw_stroke(page, ROOF)
    expect(status).to_be_hidden()
    select_class(page, "#relabel", "house")
    expect(page.locator("#save-status.error")).to_contain_text("Not saved. The server has a")


def test_page_follows_a_restart_with_another_model_a_cache_and_a_token(
    blank_page, classifier, default_recipe_run, cache_with_text
):
    page, model = blank_page, edgecache.load_classifier(default_recipe_run)
    page.add_init_script(SHORTEN_TIMERS)
    with serve_model(classifier, token="a+b&c") as server:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("needs its full link")
        page.goto(server.url + "#token=a+b&c")
        expect(page.locator("#task")).to_contain_text(HTML_MARKUP)
        assert page.evaluate("location.href") == server.url
    draw_stroke(page, BOX)
    expect(page.get_by_role("alert")).to_have_text("The server is not responding. Trying again…")
    with serve_model(model, server.port, cache=cache_with_text, token="a+b&c"):
        expect(page.locator("#photos img")).to_have_count(12)
        assert page.inner_text("#task") in model.classes
        with page.expect_response("**/predict?*") as sent:
            draw_stroke(page, ROOF)
        first_match = sent.value.json()["matches"][0]
        photo = page.locator("#photos img").first
        expect(photo).to_have_attribute("src", first_match["thumbnail"])
        assert photo.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        page.click("#show-classes")
        expect(page.locator("#classes button")).to_have_text(model.classes)


def test_page_opened_from_the_disk_explains_how_to_serve_it(blank_page):
    blank_page.goto((resources.files("edgecache.pipelines.draw") / "static/index.html").as_uri())
    expect(blank_page.get_by_role("alert")).to_contain_text("python -m http.server")
    expect(blank_page.locator("body")).not_to_contain_text("Loading")
