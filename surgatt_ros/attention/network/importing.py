"""A lab's own ultralytics detector, as a model folder."""

import json
from pathlib import Path
from typing import Any

from surgatt_ros.attention.network.detector import YoloDetector
from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import load_checkpoint
from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.errors import ModelError

_BOX_HEADS = ("Detect", "v10Detect")
_WIDER_HEADS = ("Segment", "Segment26", "Pose", "Pose26")
"""Each is a Detect, with branches beside it for masks or key points."""


def import_detector(
    weights: Path, size: tuple[int, int], attention: list[str] | None
) -> AttentionNetwork:
    """`attention` names the classes that can hold it; None means all."""
    if not weights.is_file():  # ultralytics would try to download a name that it knows.
        raise ModelError(f"{weights} does not exist.")
    try:
        model, _ = load_checkpoint(str(weights.resolve()))
        classes = [str(model.names[index]) for index in range(len(model.names))]
        shape = {"family": "ultralytics", "config": _detector_config(model.yaml)}
        network = AttentionNetwork(AttentionSpec(size, classes, attention or classes, shape))
        assert isinstance(network.detector, YoloDetector)
        wanted = network.detector.yolo.state_dict()
        network.detector.yolo.load_state_dict(
            {name: values for name, values in model.state_dict().items() if name in wanted}
        )
    except Exception as error:  # Unpickling can raise anything.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ModelError(
            f"{weights} cannot be imported as an ultralytics detector: {cause}."
        ) from error
    return network.eval()


def _detector_config(layers: dict[str, Any]) -> dict[str, Any]:
    """A model's description, less the branches that give no boxes."""
    config: dict[str, Any] = json.loads(json.dumps(layers))
    config.pop("yaml_file", None)
    sources, repeats, head, _ = config["head"][-1]
    if head in _WIDER_HEADS:
        config["head"][-1] = [sources, repeats, "Detect", ["nc"]]
    elif head not in _BOX_HEADS:
        raise ValueError(f"its head is {head}. Give YOLO weights for detection, -seg or -pose")
    return config
