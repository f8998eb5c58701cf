"""Video whose every frame tells its own number, as a grey level."""

from fractions import Fraction

import av
import numpy as np

ENCODERS = {"h264": "libx264", "h265": "libx265"}


def numbered(number, size=(64, 48)):
    return np.full((size[1], size[0], 3), 20 + 7 * number, np.uint8)


def number_of(image):
    return round((np.median(image) - 19) / 7)


def encoder_options(codec, b_frames, key_every=10):
    shared = f"keyint={key_every}:min-keyint={key_every}:scenecut=0:bframes={b_frames}:b-adapt=0"
    if codec == "h264":
        return {"x264-params": f"{shared}:qp=5"}
    return {"x265-params": f"{shared}:qp=5:repeat-headers=1:log-level=none:pools=none"}


def packets(codec, count=30, b_frames=0):
    """The number of each frame and its packet, in the order of sending."""
    encoder = av.CodecContext.create(ENCODERS[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt = 64, 48, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 25), encoder_options(codec, b_frames)
    found = []
    for number in range(count):
        frame = av.VideoFrame.from_ndarray(numbered(number), format="bgr24")
        frame.pts = number
        found += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in found + encoder.encode()]
