"""Makes the manual's pictures of the live view and the box trainer, from one simulated run.

python scripts/pictures.py [--at SECONDS] [OPTIONS OF surgatt sim]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import yaml
from playwright.sync_api import sync_playwright

from surgatt_ros.data.files.resources import find_config
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.sim.scene.world import OUTSIDE_SIZE

DOCS = Path(__file__).parents[1] / "docs"
WEBP = (cv2.IMWRITE_WEBP_QUALITY, 80)
# The run ends on the frame that is wanted, so the page must stay as it was when that frame came.
KEEP_THE_LAST = """() => {
  const show = showPanel;
  let last = CUT_OFF;
  showPanel = (panel) => (last = panel);
  markStale = () => element("view").classList.remove("stale");
  canvas.addEventListener("picture", () => show(last));
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at", type=float, default=9.0, help="the moment of the scenario")
    arguments, options = parser.parse_known_args()
    scenario = yaml.safe_load(find_config("scenario", "peg").read_text())
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, out = Path(folder, "scenario.yaml"), Path(folder, "run")
        path.write_text(yaml.safe_dump(scenario | {"duration_s": arguments.at}))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 480})
        command = [sys.executable, "-m", "surgatt_ros.cli.main", "sim", "--view", *options]
        command += ["--scenario", path, "--out", out]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            page.goto(next(m[0] for line in run.stdout if (m := re.search(r"http\S+", line))))
            page.evaluate(KEEP_THE_LAST)
            print(run.stdout.read())
        shot = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR)
        *_, last = open_source(out / "overlay.mp4").frames()
    cv2.imwrite(str(DOCS / "live-view.webp"), shot, WEBP)
    cv2.imwrite(str(DOCS / "box-trainer.webp"), last.image[:, : OUTSIDE_SIZE[0]], WEBP)


if __name__ == "__main__":
    main()
