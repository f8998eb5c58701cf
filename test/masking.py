"""A patient's name on the picture, the masks that cover it, and a face."""

import base64
import re
import threading
from contextlib import contextmanager

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

MASKS = [0.7, 0.8, 0.3, 0.2]
FACE = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))


def pictures(page):
    """The JPEGs that an HTML file embeds."""
    return list(map(decoded, re.findall(r'data:image/jpeg;base64,([^"]+)"', page.read_text())))


def decoded(text):
    return cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR)


def with_name(image):
    """A white field stands for the name. It fills the mask."""
    image, (height, width) = image.copy(), image.shape[:2]
    image[round(0.8 * height) :, round(0.7 * width) :] = 255
    return image


def shows_name(image):
    """Whether the field is anything but black, apart from its edge, which JPEG blurs."""
    height, width = image.shape[:2]
    return image[int(0.84 * height) : int(0.88 * height), int(0.8 * width) :].mean() > 40


def masks_file(path, node="perception"):
    path.write_text(f"/**/{node}:\n  ros__parameters: {{masks: {MASKS}}}\n")
    return path


@contextmanager
def masking_node(is_loaded=None):
    """A node named perception, with MASKS. Like the real one, it answers once it `is_loaded`."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    node, executor = rclpy.create_node("perception"), SingleThreadedExecutor()
    node.declare_parameter("masks", MASKS)
    executor.add_node(node)
    done = threading.Event()

    def spin():
        while not done.wait(0.02):
            if is_loaded is None or is_loaded.is_set():
                executor.spin_once(0)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()
