"""Choosing where a network runs."""

import ctypes
import warnings
from functools import cache

from surgatt_ros.errors import SettingError, warn

DEVICES = ("auto", "cpu", "cuda")
_OTHER_TORCH = "Install the PyTorch that https://pytorch.org/get-started names for this GPU"


def cuda_available() -> bool:
    """Whether PyTorch can compute on a GPU."""
    return _has_driver() and not why_no_cuda()


def why_no_cuda() -> str:
    """Why this PyTorch computes on no GPU, with the remedy. Empty if it does."""
    import torch

    if torch.version.cuda is None:
        return f"PyTorch {torch.__version__} was built without CUDA. {_OTHER_TORCH}"
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available():
            return (
                f"PyTorch for CUDA {torch.version.cuda} sees no GPU: the driver may be too old, "
                f"or CUDA_VISIBLE_DEVICES hides it. {_OTHER_TORCH}"
            )
        try:  # A card that is too old or too new is "available", and fails on its first kernel.
            ones = torch.ones(1, 1, 3, 3, device="cuda")
            torch.nn.functional.conv2d(ones, ones).item()
        except RuntimeError as error:
            return f"The GPU fails: {str(error).strip().splitlines()[0]}. {_OTHER_TORCH}"
    return ""


@cache  # So that a process with several networks tries the GPU, and warns, once.
def choose_device(device: str) -> str:
    """Resolve `auto` to `cuda` or `cpu`. Asking for a GPU that cannot be used is an error."""
    if device == "cpu" or (device == "auto" and not _has_driver()):
        return "cpu"
    if not (why := why_no_cuda() if _has_driver() else "There is no NVIDIA driver"):
        return "cuda"
    if device == "cuda":
        raise SettingError(
            f"device is cuda, but PyTorch finds no usable GPU. {why}. Use auto or cpu."
        )
    warn(f"Running on the CPU. {why}.")
    return "cpu"


def _has_driver() -> bool:
    """Without NVIDIA's driver there is no need to spend seconds importing torch."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
