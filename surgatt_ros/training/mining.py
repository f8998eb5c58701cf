"""Finds the parts of a long video in which something moves (section A.1.1, stage one)."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.errors import ModelError

Flow = Callable[[Pixels, Pixels], NDArray[Any]]
"""From two BGR frames to the motion of each pixel, (H, W, 2)."""

_SIZE = (256, 144)  # In pixels: multiples of 8, and at least 128, as RAFT needs.
_STEP_S = 0.2  # Between the frames that are compared.
_BRIDGE_S = 2.0  # A shorter pause does not end a clip.


def dis_flow() -> Flow:
    """OpenCV's dense inverse search, which needs no weights."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)

    def flow(*frames: Pixels) -> NDArray[Any]:
        before, after = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames)
        return estimator.calc(before, after, np.zeros((*before.shape, 2), np.float32))

    return flow


def raft_flow(weights: Path, device: str) -> Flow:
    """torchvision's large or small RAFT, whichever `weights` holds."""
    import torch
    from torchvision.models.optical_flow import raft_large, raft_small

    try:
        state = torch.load(weights, map_location="cpu", weights_only=True)
        is_large = any(name.startswith("mask_predictor") for name in state)
        network = raft_large() if is_large else raft_small()
        network.load_state_dict(state)
    except Exception as error:  # torch.load raises a different type for each kind of damage.
        raise ModelError(f"{weights} does not hold the weights of torchvision's RAFT.") from error
    network.to(device).eval()

    @torch.no_grad()
    def flow(*frames: Pixels) -> NDArray[Any]:
        pair = torch.from_numpy(np.stack(frames)).to(device).flip(3).permute(0, 3, 1, 2) / 127.5 - 1
        return network(*pair.contiguous().split(1))[-1][0].permute(1, 2, 0).cpu().numpy()

    return flow


def measure_motion(frames: Iterable[Frame], flow: Flow) -> list[tuple[float, float, float]]:
    """The start, the end and the speed of each step. Speed is in image widths a second."""
    steps, last = [], None
    for frame in frames:
        if last is None or frame.time_s - last.time_s >= _STEP_S - 1e-6:
            small = frame._replace(image=resize(frame.image, _SIZE))
            if last is not None:
                lit = np.minimum(last.image.max(2), small.image.max(2)) > 30
                moved = np.linalg.norm(flow(last.image, small.image)[lit], axis=1)
                # An instrument at work covers little of a still view, so look at the fastest tenth.
                pixels = float(np.percentile(moved, 90)) if lit.mean() > 0.05 else 0.0
                steps.append(
                    (last.time_s, small.time_s, pixels / _SIZE[0] / (small.time_s - last.time_s))
                )
            last = small
    return steps


def active_spans(
    steps: list[tuple[float, float, float]], min_speed: float, min_s: float, max_s: float
) -> list[tuple[float, float]]:
    """The starts and ends of the clips. A span longer than `max_s` is cut into equal parts."""
    spans: list[list[float]] = []
    for start, end, speed in steps:
        if speed >= min_speed:
            if not spans or start - spans[-1][1] > _BRIDGE_S:
                spans.append([start, end])
            spans[-1][1] = end
    clips: list[tuple[float, float]] = []
    for start, end in spans:
        if end - start >= min_s:
            clips += pairwise(
                np.linspace(start, end, math.ceil((end - start) / max_s) + 1).tolist()
            )
    return clips
