"""Every way to run the network gives what eager PyTorch gives on a CPU."""

import numpy as np
import onnxruntime
import pytest
import torch
from rendering import render

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.networks.engines import INT8_RANGES, EngineSettings
from surgatt_ros.networks.int8 import quantise, round_kernels
from surgatt_ros.networks.torch_engine import DeviceEngine, EagerEngine

GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs a CUDA GPU.")
FRAMES = [render(size=size) for size in ((854, 480), (854, 480), (1920, 1080), (384, 224))]
FRAMES[1] = render((0.4, 0.6), (854, 480))


def engine(kind, device="cpu", **settings):
    network = AttentionNetwork.load(ModelFolder.open(bundled_model("attention"), "attention"))
    state = (np.zeros((1, width), np.float32) for width in (network.spec.embedding_width, 4, 3))
    example = (np.zeros((*network.spec.input_size[::-1], 3), np.uint8), *state)
    return kind(network.graphs(), example, EngineSettings(**settings), device)


@pytest.fixture(scope="module")
def reference():
    embedding = np.random.default_rng(0).normal(size=(1, 128))
    values = (embedding, [[0.7, 0.4, 0.15, 0.2]], [[1, 0.04, 0.8]])
    return [np.array(value, np.float32) for value in values]


@pytest.fixture(scope="module")
def expected(reference):
    eager = engine(EagerEngine)
    return [eager(frame, *reference) for frame in FRAMES]


@pytest.mark.parametrize(
    ("device", "settings"),
    [
        ("cpu", {}),
        pytest.param("cuda", {}, marks=GPU),
        pytest.param("cuda", {"cuda_graph": False, "precision": "float32"}, marks=GPU),
    ],
)
def test_device_engine_follows_new_frames_and_new_sizes(reference, expected, device, settings):
    run = engine(DeviceEngine, device, **settings)
    results = [run(frame, *reference) for frame in FRAMES]
    for (pixels, outputs), (true_pixels, true_outputs) in zip(results, expected, strict=True):
        assert np.abs(pixels.astype(int) - true_pixels).max() <= 2
        assert outputs[0][0, 0] == pytest.approx(true_outputs[0][0, 0], abs=0.01)
        assert outputs[3] == pytest.approx(true_outputs[3], abs=0.01)


def test_int8_rounding_keeps_each_kernels_sum():
    weights = 20 * torch.randn(40, 30, 3, 3, generator=torch.Generator().manual_seed(0))
    rounded = round_kernels(weights)
    assert torch.equal(rounded, rounded.round())
    assert (rounded - weights).abs().max() < 1
    assert (rounded - weights).sum((2, 3)).abs().max() <= 0.5001


@torch.no_grad()
def test_quantised_network_keeps_its_features():
    folder = ModelFolder.open(bundled_model("attention"), "attention")
    network = AttentionNetwork.load(folder)
    pixels = torch.from_numpy(resize(FRAMES[0], network.spec.input_size)[None])
    on_instrument = network.decode(network.detect(pixels))[0, :, 4:6].sum(1) > 0.1
    assert on_instrument.any()

    def outputs(pixels):
        """An anchor on the background is never taught a tip or a shaft."""
        boxes, scores, shapes, *levels = network.detect(pixels)
        return boxes, scores, shapes[..., on_instrument], *levels

    exact = outputs(pixels)
    quantise(network, folder.manifest[INT8_RANGES])

    def error(pixels):
        pairs = zip(outputs(pixels), exact, strict=True)
        return max((found - wanted).norm() / wanted.norm() for found, wanted in pairs)

    assert 0 < error(pixels) < 0.2 < error(pixels.flip(3))


def test_exported_graphs_run_in_onnx_runtime(surgatt, reference, expected, tmp_path):
    surgatt("model", "export", "--out", tmp_path)
    values = [resize(FRAMES[0], (384, 224))[None].astype(np.float32)]
    for name, state in (("trunk", []), ("tail", reference)):
        session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
        names = [port.name for port in session.get_inputs()]
        values = session.run(None, dict(zip(names, [*values, *state], strict=True)))
    for found, wanted in zip(values, expected[0][1], strict=True):
        assert found == pytest.approx(wanted, abs=1e-3)
