import subprocess
import sys

import cv2
from masking import masks_file, shows_name, with_name
from rendering import render

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.data.frames.sources import open_source


def test_replay_hides_what_is_masked_in_its_bag_and_its_overlay(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number in range(5):
        cv2.imwrite(str(frames / f"{number}.png"), with_name(render(seed=number)))
    out, masks = tmp_path / "out", masks_file(tmp_path / "masks.yaml")
    command = ["replay", frames, "--params", masks, "--loose-timeouts", "--out", out]
    subprocess.run([sys.executable, "-m", "surgatt_ros.cli.main", *command], check=True)
    recorded = [decode_image(m) for *_, m in BagReader(out / "bag").messages(["/image/compressed"])]
    drawn = [frame.image for frame in open_source(out / "overlay.mp4").frames()]
    assert len(recorded) == len(drawn) == 5
    assert not any(map(shows_name, recorded + drawn))
