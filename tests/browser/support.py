"""Strokes and page actions that the browser tests share."""

BOX = [(80, 200), (300, 200), (300, 400), (80, 400), (80, 200)]
ROOF = [(80, 200), (190, 80), (300, 200)]


def draw_stroke(page, points):
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + points[0][0], box["y"] + points[0][1])
    page.mouse.down()
    for x, y in points[1:]:
        page.mouse.move(box["x"] + x, box["y"] + y)
    page.mouse.up()


def locate_predictions(page):
    return page.locator("li :first-child")


def count_ink_values(page):
    return page.evaluate(
        "sketch.getContext('2d').getImageData(0, 0, 768, 768).data.filter(v => v < 128).length"
    )
