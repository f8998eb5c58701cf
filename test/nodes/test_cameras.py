"""What real cameras send, through the live perception node. `pytest -s` prints the figures."""

import itertools
import math

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from probing import every_second, probing
from rclpy.qos import qos_profile_sensor_data
from rendering import render
from sensor_msgs.msg import CompressedImage, Image
from surgatt_ros.msg import FovTarget

from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_bytes

PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
COLOUR = ("bgr8", "rgb8", "bgra8", "rgba8", "yuv422", "yuv422_yuy2", "jpeg", "png")
COLOUR += tuple(f"bayer_{pattern}{bits}" for pattern in PATTERNS for bits in (8, 16))
NODES = {
    "raw": {},
    "compressed": {"image_transport": "compressed"},
    "stereo": {"crop": "right", "masks": [0.5, 0.0, 0.04, 0.2], "deinterlace": True},
}


def encode(image, encoding, padding=0, big_endian=False):
    """From the encodings' definitions, and not with OpenCV's conversions, which the node uses."""
    if encoding in ("jpeg", "png"):
        data = to_bytes(cv2.imencode(f".{encoding}", image)[1])
        return CompressedImage(format=f"rgb8; {encoding} compressed bgr8", data=data)
    height, width = image.shape[:2]
    planes = dict(
        zip("bgr", image.transpose(2, 0, 1), strict=True), a=np.full((height, width), 9, "u1")
    )
    if encoding.startswith("bayer"):
        values = np.empty((height, width), np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            cells = np.s_[place // 2 :: 2, place % 2 :: 2]
            values[cells] = planes[colour][cells]
    elif encoding.startswith("mono"):
        values = (image @ (0.114, 0.587, 0.299)).round()
    elif encoding.startswith("yuv"):  # BT.601, in its limited range.
        luma = 16 + image @ (0.098, 0.504, 0.257)
        weights = np.array([(0.439, -0.291, -0.148), (-0.071, -0.368, 0.439)]).T
        chroma = (128 + image.reshape(height, -1, 2, 3).mean(2) @ weights).reshape(height, width)
        values = np.dstack([chroma, luma] if encoding == "yuv422" else [luma, chroma]).round()
    else:
        values = np.dstack([planes[channel] for channel in encoding[:-1]])
    if encoding.endswith("16"):
        values = (values.astype(np.uint16) * 256 + 77).astype(">u2" if big_endian else "<u2")
    else:
        values = values.astype(np.uint8)
    rows = np.pad(values.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
    shape = {"height": height, "width": width, "step": rows.shape[1]}
    return Image(encoding=encoding, is_bigendian=big_endian, data=to_bytes(rows), **shape)


class Cameras:
    """A perception node in each namespace of NODES."""

    def __init__(self, probe):
        self.probe, self._stamps = probe, itertools.count(10, 10)
        for name, parameters in NODES.items():
            probe.processes.start(
                "perception", parameters | {"threads": 1}, ["-r", f"__ns:=/{name}"]
            )
            probe.processes.running[name] = probe.processes.running.pop("perception")
            probe.listen(f"{name}/attention/target", FovTarget)
            probe.until(lambda name=name: probe.node.count_subscribers(self.topic(name)))
        probe.listen("stereo/attention/heatmap", Image)
        probe.listen("/diagnostics", DiagnosticArray)
        # The raw camera is best-effort, and the others are reliable.
        self.publishers = {
            name: probe.node.create_publisher(
                CompressedImage if name == "compressed" else Image,
                self.topic(name),
                qos_profile_sensor_data if name == "raw" else 1,
            )
            for name in NODES
        }

    def topic(self, name):
        return f"/{name}/image" + "/compressed" * (name == "compressed")

    def target(self, message, name=None):
        """Stamps are so far apart that no frame is another's reference."""
        name = name or ("raw" if isinstance(message, Image) else "compressed")
        first_s = next(self._stamps)

        @every_second
        def send():
            message.header = to_header(next(self._stamps))
            self.publishers[name].publish(message)

        return self.probe.next(
            f"{name}/attention/target", lambda m: m.header.stamp.sec > first_s, send
        )

    def report(self, name, text, meanwhile=lambda: None):
        def fits(message):
            return (
                message.status[0].name == f"{name}/perception" and text in message.status[0].message
            )

        return self.probe.next("/diagnostics", fits, meanwhile).status[0]


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    with probing(tmp_path_factory.mktemp("cameras")) as probe:
        yield Cameras(probe)


@pytest.fixture(params=["real", "drawn"])
def frame(request):
    if request.param == "drawn":
        return render(size=(854, 480))
    clip = request.getfixturevalue("real_data") / "clips" / "VID43_216.mp4"
    return next(open_source(clip).frames()).image


def widths_apart(one, other):
    down = (one.box_y - other.box_y) * one.image_height / one.image_width
    return math.hypot(one.box_x - other.box_x, down)


def test_every_encoding_gives_the_same_target(cameras, frame):
    for encodings in (COLOUR, ("mono8", "mono16")):
        first, errors = cameras.target(encode(frame, encodings[0])), {}
        for encoding in encodings:
            for layout in ({}, {"padding": 13, "big_endian": True}):
                target = cameras.target(encode(frame, encoding, **layout))
                errors[encoding] = max(errors.get(encoding, 0), widths_apart(first, target))
        print({name: f"{error:.2%}" for name, error in errors.items()}, first.reason or "valid")
        assert max(errors.values()) < 0.02


def test_size_may_change_in_mid_stream(cameras, frame):
    first = cameras.target(encode(frame, "bgr8"))
    for size in ((384, 192), (3840, 2160), (640, 480), (1080, 1080), (1920, 1080)):
        target = cameras.target(
            encode(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), "bgr8")
        )
        assert (target.image_width, target.image_height) == size
        assert widths_apart(first, target) < 0.03


def test_one_eye_of_an_interlaced_pair_with_text(cameras, frame):
    alone = cameras.target(encode(frame, "bgr8"))
    pair = np.hstack([frame[:, ::-1], frame])
    pair[1::2] = np.roll(pair[1::2], 200, axis=1)
    cv2.putText(pair, "REC", (860, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    target = cameras.target(encode(pair, "yuv422"), "stereo")
    assert target.image_width == 2 * 854
    assert (target.box_x, target.box_y) == pytest.approx(
        (0.5 + alone.box_x / 2, alone.box_y), abs=0.02
    )
    assert target.content_x == pytest.approx(0.5 + alone.content_x / 2, abs=0.01)
    heatmaps = cameras.probe.heard["stereo/attention/heatmap"]
    cameras.probe.until(lambda: heatmaps and heatmaps[-1].header == target.header)
    heat = decode_image(heatmaps[-1])[..., 0].sum(0)
    assert (heat @ (np.arange(240) + 0.5)) / heat.sum() / 240 == pytest.approx(target.x, abs=0.01)


def test_unreadable_frames_are_counted_and_the_node_lives(cameras):
    short, depth, dot = (encode(render(), "bgr8") for _ in range(3))
    short.data, depth.encoding, dot.height = short.data[:99], "32FC1", 1
    for message, cause in ((short, "99 bytes"), (depth, "'32FC1' is not"), (dot, "320x1 pixels")):
        report = cameras.report(
            "raw", cause, lambda m=message: cameras.publishers["raw"].publish(m)
        )
    assert int({value.key: value.value for value in report.values}["unreadable_frames"]) >= 3
    assert cameras.target(encode(render(), "bgr8")).image_width == 320


def test_silence_is_explained(cameras):
    cameras.report("stereo", "on /stereo/image. Its publisher is silent")
    node = cameras.probe.node
    node.create_publisher(Image, "viz/overlay", 1)  # Ours, and no camera.
    node.destroy_publisher(cameras.publishers.pop("stereo"))
    cameras.report("stereo", "remap image to one of /compressed/image/compressed, /raw/image.")
    node.create_publisher(CompressedImage, "stereo/image/compressed", 1)
    cameras.report("stereo", "set image_transport to compressed")
