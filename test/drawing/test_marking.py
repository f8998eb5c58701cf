import cv2
import pytest
from rendering import render

from surgatt_ros.data.labels.marks import read_marks, working_at
from surgatt_ros.drawing.marking import write_marking_page


@pytest.mark.slow
def test_correcting_a_tip_changes_nothing_about_who_works(tmp_path):
    cv2.imwrite(str(frame := tmp_path / "frame.png"), render())
    write_marking_page(tmp_path / "page.html", "clip", {0: frame})
    with pytest.importorskip("browsing").chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_selector("canvas[width='320']")

        def press(name, x, working=""):
            page.fill("#name", name)
            page.select_option("#working", working)
            page.click("canvas", position={"x": 320 * x, "y": 90})

        def saved():
            with page.expect_download() as download:
                page.click("#save")
            marks = read_marks(download.value.path())
            return working_at(marks, 0), [
                (m.instrument, round(m.tip[0], 1), m.working) for m in marks
            ]

        press("hook", 0.1)
        press("grasper", 0.2)
        press("hook", 0.3)  # Nobody is said to work, so the first one does.
        assert saved() == ("hook", [("hook", 0.3, None), ("grasper", 0.2, None)])
        press("hook", 0.3, "0")
        press("grasper", 0.2, "1")
        press("grasper", 0.6)
        press("hook", 0.4)
        assert saved() == ("grasper", [("hook", 0.4, False), ("grasper", 0.6, True)])
        assert "grasper, which works" in page.inner_text("ul")
