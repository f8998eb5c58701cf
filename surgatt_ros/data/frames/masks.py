"""Where masks are stored: in parameter files, and in the bags of our runs."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.parameters import Parameters
from surgatt_ros.data.frames.framing import MASKING_NODES, Masks, masks_in


def masks_in_files(paths: Sequence[Path], namespace: str | None = None) -> Masks:
    """Without a `namespace`, those of every one that the files name, so that none is missed."""
    spaces = [namespace] if namespace is not None else ["", *sorted(Parameters(paths).namespaces)]
    files = [Parameters(paths, space) for space in spaces]
    return masks_in(file.get(node) for file in files for node in MASKING_NODES)


def recorded_masks(bag: BagReader, camera: str) -> Masks:
    """Those that the nodes had at any time of the run. The frames may lack them.

    They are those of the camera's own namespace, or of all if no nodes ran in that one.
    """
    notes = [topic for topic in bag.types if topic.endswith(f"/{topics.PARAMETERS}")]
    own = [
        topic for topic in notes if topic.removesuffix(topics.PARAMETERS) + topics.IMAGE == camera
    ]
    parameters = []
    for _, _, message in bag.messages(own or notes):
        with suppress(ValueError, LookupError, TypeError):  # `eval bag` reports such a message.
            parameters.append(dict(json.loads(message.data)["parameters"]))
    return masks_in(parameters)
