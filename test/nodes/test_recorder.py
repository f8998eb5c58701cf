import json

from probing import probing
from rendering import render
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from surgatt_ros.msg import FovTarget

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.nodes.common.images import to_image_message


def test_bag_has_the_frames_the_parameters_and_the_models_hash(tmp_path):
    in_namespace, folder = ["-r", "__ns:=/left"], tmp_path / "bags"
    with probing(tmp_path) as probe:
        probe.processes.start("perception", {"valid_confidence": 0.4}, in_namespace)
        probe.processes.start("recorder", {"folder": str(folder)}, in_namespace)
        camera = probe.node.create_publisher(Image, "/left/image", 1)
        probe.listen("/left/attention/target", FovTarget)
        probe.until(lambda: camera.get_subscription_count() == 2)
        probe.until(
            lambda: len(probe.heard["/left/attention/target"]) > 100,
            lambda: camera.publish(to_image_message(render(), Header())),
        )
    bag = BagReader(next(folder.iterdir()))
    assert bag.counts["/left/attention/target"] > 50
    frame = next(bag.messages(["/left/image/compressed"]))[2]
    assert abs(decode_image(frame).astype(int) - render()).mean() < 5
    note = json.loads(list(bag.messages(["/left/run/parameters"]))[-1][2].data)
    assert (note["node"], note["parameters"]["valid_confidence"]) == ("perception", 0.4)
    model = ModelFolder.open(bundled_model("attention"), "attention")
    assert note["model_sha256"] == model.digest()
