"""Choosing where a network runs."""

import ctypes

from surgatt_ros.errors import SettingError

DEVICES = ("auto", "cpu", "cuda")


def cuda_available() -> bool:
    """Whether PyTorch can use a GPU."""
    try:  # Without NVIDIA's driver there is no need to spend seconds importing torch.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def choose_device(device: str) -> str:
    """Resolve `auto` to `cuda` or `cpu`. Asking for a GPU that is not there is an error."""
    if device == "cuda" and not cuda_available():
        raise SettingError("device is cuda, but PyTorch finds no usable GPU. Use auto or cpu.")
    if device == "auto":
        return "cuda" if cuda_available() else "cpu"
    return device
