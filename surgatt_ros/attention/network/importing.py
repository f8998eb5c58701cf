"""A lab's own ultralytics detector, as a model folder."""

import json
from pathlib import Path

from surgatt_ros.attention.network.detector import YoloDetector
from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import load_checkpoint
from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.errors import ModelError


def import_detector(
    weights: Path, size: tuple[int, int], attention: list[str] | None
) -> AttentionNetwork:
    """`attention` names the classes that can hold it; None means all."""
    if not weights.is_file():  # ultralytics would try to download a name that it knows.
        raise ModelError(f"{weights} does not exist.")
    try:
        model, _ = load_checkpoint(str(weights.resolve()))
        config = json.loads(json.dumps({k: v for k, v in model.yaml.items() if k != "yaml_file"}))
        classes = [str(model.names[index]) for index in range(len(model.names))]
        shape = {"family": "ultralytics", "config": config}
        network = AttentionNetwork(AttentionSpec(size, classes, attention or classes, shape))
        assert isinstance(network.detector, YoloDetector)
        network.detector.yolo.load_state_dict(model.state_dict())
    except Exception as error:  # Unpickling can raise anything.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ModelError(
            f"{weights} cannot be imported as an ultralytics detector: {cause}."
        ) from error
    return network.eval()
