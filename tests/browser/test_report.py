import json

from playwright.sync_api import expect


def test_report_leads_with_the_accuracy_of_predict_on_a_phone(blank_page, demo_run):
    accuracy = json.loads((demo_run / "scores.json").read_text())["multi"]["accuracy"]
    blank_page.set_viewport_size({"width": 320, "height": 568})
    blank_page.goto((demo_run / "report.html").as_uri())

    headline = blank_page.locator(".headline strong").first
    expect(headline).to_have_text(f"{accuracy:.1f}%")
    expect(headline).to_be_in_viewport(ratio=1)
    expect(blank_page.locator("section td").first).to_have_text("multi-scale")
    expect(blank_page.get_by_text("no scores yet")).to_be_hidden()
    assert blank_page.evaluate("document.documentElement.scrollWidth") == 320
