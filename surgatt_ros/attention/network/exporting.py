"""An attention model as two ONNX graphs, for TensorRT and its like."""

import warnings
from pathlib import Path

import numpy as np
import torch

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.errors import ModelError
from surgatt_ros.networks.openvino_engine import TAIL_OPTIONS
from surgatt_ros.networks.openvino_import import openvino

_OPSET = 17  # The first with LayerNormalization.
_TOLERANCE = 1e-3  # Relative: far above float32's rounding, and under a pixel.
_REFERENCE = ["reference_embedding", "reference_box", "reference_state"]
_RESULTS = ["proposals", "scores", "logits", "box", "embedding", "anchors", "classes"]


def export_onnx(folder: ModelFolder, out: Path) -> float:
    """Write `trunk.onnx` and `tail.onnx`, and return their greatest relative error against PyTorch.

    Raises ModelError if it is too great.
    """
    network = AttentionNetwork.load(folder)
    traced, checked = (network.graphs().stages(*_inputs(network, seed)) for seed in (0, 1))
    features = [
        *(f"raw_{name}" for name in network.detector.outputs),
        *(f"level_{n}" for n in range(len(network.detector.channels))),
    ]
    names = {"trunk": (["pixels"], features), "tail": (features + _REFERENCE, _RESULTS)}
    worst = 0.0
    for name, (stage, inputs) in traced.items():
        path, (taken, given) = out / f"{name}.onnx", names[name]
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            options = {"input_names": taken, "output_names": given, "opset_version": _OPSET}
            torch.onnx.export(stage, inputs, path, dynamo=False, **options)  # type: ignore[arg-type]
            others = dict(zip(taken, checked[name][1], strict=True))
            expected = stage(*others.values())
        compiled = openvino.Core().compile_model(path, "CPU", TAIL_OPTIONS)
        # The export drops an input that is not used, such as a bare detector's reference.
        found = compiled(
            {n: others[n].numpy() for port in compiled.inputs for n in port.names & {*taken}}
        )
        for ours, theirs in zip(expected, found.to_tuple(), strict=True):
            worst = max(worst, float((np.abs(ours.numpy() - theirs) / (1 + np.abs(theirs))).max()))
    if not worst <= _TOLERANCE:
        raise ModelError(
            f"The graphs in {out} differ from PyTorch by {worst:.2g}. Do not use them."
        )
    return worst


def _inputs(network: AttentionNetwork, seed: int) -> list[np.ndarray]:
    """Float pixels, because TensorRT can do nothing with 8-bit ones but cast them."""
    rng, spec = np.random.default_rng(seed), network.spec
    pixels = rng.uniform(0, 255, (*spec.input_size[::-1], 3))
    reference = rng.normal(size=(1, spec.embedding_width)), rng.uniform(0.2, 0.6, (1, 4))
    return [np.array(values, np.float32) for values in (pixels, *reference, [[1, 0.04, 0.8]])]
