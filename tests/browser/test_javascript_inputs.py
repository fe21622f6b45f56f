"""One set of inputs, read by both Python and the export's JavaScript."""

import base64
import io
import json
from dataclasses import asdict
from importlib import resources

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edgecache.errors import BadImageError
from edgecache.sketches.scribbles import generate_scribbles
from edgecache.sketches.views import Views
from tests.browser.support import BOX, ROOF
from tests.support import compute_f_measure

SIZE = 64
STUDENT_VIEWS = Views((0.88,), pen_width=1.8)
CROSS = [(20, 20), (190, 300), (380, 20)]
RENDER_SCRIPT = """async ([text, settings]) => {
  const { renderViews } = await import("./views.js");
  let sketch = JSON.parse(text);
  if (typeof sketch === "string") sketch = Object.assign(new Image(), { src: sketch });
  await sketch.decode?.();
  try {
    return { views: renderViews(sketch, settings).data.toBase64() };
  } catch ({ message, userMessage }) {
    return { message, userMessage };
  }
}"""


def make_points(line):
    return [{"x": x, "y": y} for x, y in line]


def make_record(line, **fields):
    return {"points": make_points(line), **fields}


def draw_house(color="black", background="white", width=4, size=(420, 440)):
    image = Image.new("RGBA", size, background)
    for line in (BOX, ROOF):
        ImageDraw.Draw(image).line(line, color, width)
    return image


def overdraw(image, method, *arguments):
    getattr(ImageDraw.Draw(image), method)(*arguments)
    return image


def draw_on_ruling():
    image = Image.new("RGBA", (420, 440), "white")
    for y in range(15, 440, 30):
        overdraw(image, "line", [(0, y), (420, y)], "#bbb")
    return Image.alpha_composite(image, draw_house(background=0))


def photograph(image):
    """Add uneven light and sensor noise."""
    pixels = np.array(image.convert("L")) * np.linspace(0.6, 0.9, image.width)
    noise = np.random.default_rng(0).normal(0, 3, pixels.shape)
    return Image.fromarray((pixels + noise).clip(0).astype(np.uint8))


HOUSE = [make_record(BOX), make_record(ROOF)]
ERASER = {"compositeOperation": "destination-out", "minWidth": 10, "maxWidth": 30}
READABLE_INPUTS = {
    "rows with times": [[*np.transpose(line).tolist(), [0] * len(line)] for line in (BOX, ROOF)],
    "pairs": [BOX, ROOF, []],
    "point objects": [make_points(BOX), make_points(ROOF)],
    "one flat stroke": make_points(BOX),
    "records": HOUSE,
    "records of three points": [make_record(ROOF), make_record(CROSS)],
    "Quick, Draw! line": {"word": "house", "drawing": [np.transpose(BOX).tolist()]},
    "flat coordinates": {"lines": [{"points": np.ravel(ROOF).tolist(), "closed": True}]},
    "coordinate fields": [{"x": [0, 5, 9], "y": [0, 9, 2]}],
    "relative points": [*HOUSE, {"x": 100, "y": 250, "points": [[0, 0], [50, 90]]}],
    "offset rows": [[10, 0, 0], [0, 20, 1], [-30, 5, 0], [4, -30, 1]],
    "five-value rows": [[9, 0, 1, 0, 0], [0, 9, 0, 1, 0], [-9, 2, 1, 0, 0], [1, -9, 0, 1, 0]],
    "hidden strokes": [*HOUSE, make_record(CROSS, deleted=True), make_record(CROSS, color="#0000")],
    "eraser": [*HOUSE, make_record(BOX, **ERASER), make_record(CROSS)],
    "eraser tool": [*HOUSE, make_record(CROSS, tool="eraser", width=60)],
    **{
        f"{color} eraser": [*HOUSE, make_record(CROSS, color=color, width=60)]
        for color in ("white", "#FFF", "rgb(250, 250, 250)", "rgba(255,255,255,1)", "hsl(0,0%,99%)")
    },
    "white pen": [make_record(BOX, color="white")],
    "named colors": [make_record(BOX, color="red"), make_record(ROOF, color="blue")],
    "background eraser": {
        "background": "#00f",
        "strokes": [*HOUSE, make_record(CROSS, color="hsl(240,100%,50%)", width=60)],
    },
    "image": draw_house(),
    "negative": draw_house("white", "black"),
    "colored image": draw_house("red", "#ffc"),
    "transparent": draw_house(background=0),
    "white on transparent": draw_house("white", 0),
    "white eraser on transparent": overdraw(draw_house(background=0), "line", CROSS, "white", 50),
    "second faint pen": overdraw(draw_house(), "line", CROSS, "#c8c8c8", 4),
    "marker": draw_house(width=22),
    "silhouette": overdraw(draw_house(), "polygon", BOX, "black"),
    "silhouette at the border": overdraw(
        draw_house("white"), "ellipse", [90, 90, 500, 380], "black"
    ),
    "corner of a wide image": draw_house(size=(1000, 420)),
    "ruling": draw_on_ruling(),
}
# Each input, and a part of the message that both languages give.
INVALID_INPUTS = {
    "no strokes": ([], "empty"),
    "blank image": (draw_house("white"), "empty"),
    "erased drawing": ([HOUSE[0], make_record(BOX, **ERASER)], "empty"),
    "other object": ({"name": "house"}, "not a drawing"),
    "ragged rows": ([[[1, 2, 3, 4], [1, 2]]], "not a drawing"),
    "null coordinate": ([[[1, None], [1, 2]]], "not a drawing"),
    "null stroke": ([None], "not a drawing"),
    "shape": ([make_record(BOX, type="ellipse")], "ellipse"),
    "transform": ([make_record(BOX, rotation=30)], "rotation"),
    "eraser without width": ([*HOUSE, make_record(CROSS, tool="eraser")], "width"),
    "pen lifts": ([p | {"down": p["x"] > 99} for p in make_points(BOX)], "down"),
    "ambiguous white": (
        [make_record(BOX, color="yellow"), make_record(ROOF, color="#fff")],
        "white",
    ),
}
PYTHON_ONLY_INPUTS = {
    "photo of paper": photograph(draw_house()),
    "page on a desk": overdraw(draw_house(), "rectangle", [0, 0, 50, 440], "#321"),
    "painting": overdraw(
        overdraw(draw_house(), "polygon", BOX, "red"), "line", CROSS, "darkblue", 12
    ),
    "bitmap": draw_house(width=20).resize((28, 28)),
    "Excalidraw": [{"type": "freedraw", "x": 5, "y": 5, "points": BOX}],
}


def encode_input(sketch):
    """Return JSON text, in which an image is a data URL."""
    if isinstance(sketch, Image.Image):
        sketch.save(content := io.BytesIO(), "PNG", compress_level=1)
        sketch = f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
    return json.dumps(sketch)


@pytest.fixture(scope="module")
def render_in_javascript(browser):
    """Return a function from a sketch and `Views` to flat views, or to the error's fields."""
    static_directory = resources.files("edgecache.pipelines.export") / "static"

    def serve_file(route):
        name = route.request.url.rpartition("/")[2]
        route.fulfill(
            **{"path": static_directory / name} if name else {"content_type": "text/html"}
        )

    def render(sketch, views=STUDENT_VIEWS):
        settings = json.loads(json.dumps({"size": SIZE, **asdict(views)}))
        result = page.evaluate(RENDER_SCRIPT, [encode_input(sketch), settings])
        if "views" in result:
            return np.frombuffer(base64.b64decode(result["views"]), np.uint8)
        return result

    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/*", serve_file)  # so that no request leaves the browser
        page.goto("http://127.0.0.1/")
        yield render


@pytest.mark.parametrize(
    "views",
    [Views((0.9, 0.6), mirror=True), STUDENT_VIEWS, Views((0.9,), True, picture="cleaned")],
)
def test_views_of_strokes_are_equal(render_in_javascript, views):
    for sketch in generate_scribbles(14):
        difference = render_in_javascript(sketch, views) - views.render(
            sketch, SIZE
        ).ravel().astype(int)
        assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("name", READABLE_INPUTS)
def test_both_languages_find_the_same_lines(render_in_javascript, name):
    actual = render_in_javascript(READABLE_INPUTS[name])
    assert isinstance(actual, np.ndarray), actual
    (expected,) = STUDENT_VIEWS.render(encode_input(READABLE_INPUTS[name]), SIZE)
    assert compute_f_measure(actual.reshape(SIZE, SIZE) > 127, expected > 127, 1.5) > 0.98


@pytest.mark.parametrize(
    "name", ["negative", "colored image", "silhouette", "corner of a wide image"]
)
def test_cleaned_images_are_equal(render_in_javascript, name):
    views = Views((), picture="cleaned")
    expected = views.render(encode_input(READABLE_INPUTS[name]), SIZE).ravel().astype(int)
    assert np.abs(render_in_javascript(READABLE_INPUTS[name], views) - expected).mean() < 2


@pytest.mark.parametrize("name", INVALID_INPUTS)
def test_both_languages_reject_invalid_input(render_in_javascript, name):
    sketch, message = INVALID_INPUTS[name]
    with pytest.raises(BadImageError, match=message):
        STUDENT_VIEWS.render(encode_input(sketch), SIZE)
    error = render_in_javascript(sketch)
    assert message in error["message"] and error["userMessage"]


@pytest.mark.parametrize("name", PYTHON_ONLY_INPUTS)
def test_input_that_only_python_reads_gets_a_message(render_in_javascript, name):
    assert STUDENT_VIEWS.render(encode_input(PYTHON_ONLY_INPUTS[name]), SIZE).any()
    error = render_in_javascript(PYTHON_ONLY_INPUTS[name])
    assert isinstance(error, dict) and error["userMessage"]
