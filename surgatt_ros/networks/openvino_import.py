"""OpenVINO, imported so that its converter sends no telemetry."""

import sys

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It then uses a stub.

import openvino

__all__ = ["openvino"]
