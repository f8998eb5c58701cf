import json
import threading
import time
from contextlib import suppress
from functools import partial

import cv2
from masking import masking_node, shows_name, with_name
from probing import probing
from rendering import render
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.common.images import to_bytes, to_image_message

WANTED = {"attention/observation": 51, "attention/target": 51, "image/compressed": 1}
WANTED["run/parameters"] = 1


def test_bag_has_the_frames_the_parameters_and_the_models_hash(tmp_path):
    in_namespace, folder = ["-r", "__ns:=/left"], tmp_path / "bags"
    with probing(tmp_path) as probe:
        folder.mkdir()
        probe.processes.start("perception", {"valid_confidence": 0.4}, in_namespace)
        probe.processes.start("recorder", {"folder": str(folder)}, in_namespace)
        camera = probe.node.create_publisher(Image, "/left/image", 1)

        def recorded():
            """The recorder has the lowest priority, so only its bag tells how far it has got."""
            with suppress(InputError, StopIteration):
                counts = BagReader(next(folder.iterdir())).counts
                return all(counts.get(f"/left/{topic}", 0) >= n for topic, n in WANTED.items())

        probe.node.create_timer(0.1, lambda: camera.publish(to_image_message(render(), Header())))
        probe.until(recorded, partial(time.sleep, 0.3))
    bag = BagReader(next(folder.iterdir()))
    seen = next(bag.messages(["/left/attention/observation"]))[2]
    assert seen.target.image_width == render().shape[1]
    frame = next(bag.messages(["/left/image/compressed"]))[2]
    assert abs(decode_image(frame).astype(int) - render()).mean() < 5
    note = json.loads(list(bag.messages(["/left/run/parameters"]))[-1][2].data)
    assert (note["node"], note["parameters"]["valid_confidence"]) == ("perception", 0.4)
    model = ModelFolder.open(bundled_model("attention"), "attention")
    assert note["model_sha256"] == model.digest()


def test_no_frame_is_recorded_without_the_masks_that_only_perception_was_given(tmp_path):
    """Neither before perception has started, nor while it loads its model and cannot be asked."""
    folder, is_loaded = tmp_path / "bags", threading.Event()
    jpeg = to_bytes(cv2.imencode(".jpg", with_name(render()))[1])

    def frames():
        with suppress(InputError, StopIteration):
            bag = BagReader(next(folder.iterdir()))
            return [decode_image(m) for _, _, m in bag.messages(["/image/compressed"])]

    with probing(tmp_path) as probe:
        probe.processes.start("recorder", {"folder": str(folder), "image_transport": "compressed"})
        camera = probe.node.create_publisher(CompressedImage, "/image/compressed", 1)
        probe.node.create_timer(0.1, lambda: camera.publish(CompressedImage(data=jpeg)))
        probe.until(camera.get_subscription_count)
        time.sleep(0.3)
        with masking_node(is_loaded):
            time.sleep(5)
            is_loaded.set()
            probe.until(frames)
    assert not any(map(shows_name, frames()))
    assert abs(frames()[0].astype(int) - render())[:140].mean() < 5
