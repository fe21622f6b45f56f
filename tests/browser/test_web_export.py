"""The web export, in a real browser."""

import io
import json
import shutil
import subprocess

import numpy as np
import pooch
import pytest
from PIL import Image
from playwright.sync_api import expect

import edgecache
from edgecache.pipelines.export.web_runtime import ARCHIVE_NAME
from edgecache.sketches.decoding.data_urls import decode_data_url
from tests.browser.support import BOX, ROOF, count_ink_values, draw_stroke, locate_predictions
from tests.support import compute_f_measure, run_cli, run_cli_expecting_error

STROKES = [np.transpose(line).tolist() for line in (BOX, ROOF)]


@pytest.fixture(scope="module")
def site(demo_run, build_shared):
    if not (runtime := pooch.os_cache("edgecache") / ARCHIVE_NAME).exists():
        pytest.skip("onnxruntime-web has not been downloaded")
    return build_shared(
        "site", lambda path: run_cli("export", demo_run, "--web", path, "--runtime", runtime)
    )


def test_site_has_int8_weights_and_is_not_overwritten(site, demo_run):
    assert "exists" in run_cli_expecting_error("export", demo_run, "--web", site)
    sizes = [file.stat().st_size for file in (site / "model.onnx", demo_run / "model.safetensors")]
    assert sizes[0] < 0.27 * sizes[1]


def test_node_predictions_and_embeddings_equal_python(site):
    if not shutil.which("node"):
        pytest.skip("no node")
    script = f"""
      const model = await (await import("./site/edgecache.js")).load("site");
      const strokes = {json.dumps(STROKES)};
      const {{ seen, ...prediction }} = await model.predict(strokes, 3);
      console.log(JSON.stringify([prediction, [...await model.embed(strokes)]]));"""
    result = subprocess.run(
        ["node", "--input-type=module", "-e", script], cwd=site.parent, capture_output=True
    )
    assert not result.stderr
    prediction, embedding = json.loads(result.stdout)
    exported = edgecache.load_classifier(site)
    (expected,) = exported.predict(STROKES, 3)
    assert [entry["label"] for entry in prediction["top"]] == list(dict(expected.top))
    for key in ("probability", "known", "known_score"):
        assert prediction[key] == pytest.approx(getattr(expected, key), abs=1e-3)
    assert np.linalg.norm(embedding - exported.embed(STROKES)[0]) < 0.02


def test_page_shows_opened_image_rejects_photo_and_requests_no_other_origin(
    blank_page, http_server, site, synthetic_dataset, photo
):
    page, (directory, base_url), requested_urls = blank_page, http_server, []
    (directory / "app").symlink_to(site)
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(f"{base_url}/app/")
    sketch = Image.open(synthetic_dataset / "sketch/star/0000.png").convert("L")
    expected_ink = np.array(sketch.resize((768, 768), Image.BILINEAR)) < 128
    negative = Image.eval(sketch, lambda level: 255 - level)

    def open_image(image):
        image.save(content := io.BytesIO(), "PNG")
        page.set_input_files(
            "#file", {"name": "a.png", "mimeType": "", "buffer": content.getvalue()}
        )

    expect(page.locator("#open")).to_be_enabled()
    open_image(negative)
    (expected,) = edgecache.load_classifier(site).predict(negative)
    expect(locate_predictions(page).first).to_have_text(expected.label)
    canvas = Image.open(io.BytesIO(decode_data_url(page.evaluate("sketch.toDataURL()").encode())))
    assert compute_f_measure(np.array(canvas.convert("L")) < 128, expected_ink, 2) > 0.98

    ink_count = count_ink_values(page)
    draw_stroke(page, ROOF)
    assert (pen_ink_count := count_ink_values(page)) > ink_count + 1000
    open_image(Image.fromarray(np.asarray(photo)))
    expect(page.locator("#error")).to_contain_text(
        "a.png could not be opened. It looks like a photo"
    )
    assert count_ink_values(page) == pen_ink_count
    assert all(url.startswith((base_url, "data:", "blob:")) for url in requested_urls)
