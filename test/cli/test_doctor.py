import os
import subprocess
import sys

import pytest

from surgatt_ros.cli.common import installation
from surgatt_ros.errors import SettingError, SurgattError
from surgatt_ros.networks import devices


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_module_built_for_another_numpy_is_named(tmp_path, monkeypatch):
    """The error is what a module that was compiled for NumPy 1 raises under NumPy 2."""
    (tmp_path / "cv2.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    with pytest.raises(SurgattError, match=r"not the NumPy that cv2 was built for.*pip uninstall"):
        installation.numpy()


def test_shebang_must_reach_our_libraries(tmp_path):
    good = script(tmp_path / "holder_node", f"#!{sys.executable}\n")
    assert sys.executable in installation.check_shebangs([good])
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    for python, cause in (
        ("bare/bin/python", "lacks our libraries"),
        ("python9", "does not exist"),
    ):
        bad = script(tmp_path / "planner_node", f"#!{tmp_path / python}\n")
        with pytest.raises(SurgattError, match=f"planner_node starts on .*{cause}"):
            installation.check_shebangs([good, bad])


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        ("echo Driver/library version mismatch; exit 18", "version mismatch.*reboot"),
        ("echo GPU 0", "without CUDA|sees no GPU"),
    ],
)
def test_unusable_gpu_is_explained(tmp_path, monkeypatch, driver, cause):
    script(tmp_path / "nvidia-smi", f"#!/bin/sh\n{driver}\n")
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SurgattError, match=cause):
        installation.gpu()


@pytest.mark.parametrize(
    ("is_seen", "cause"), [(False, "driver may be too old"), (True, "no kernel image")]
)
def test_gpu_that_torch_cannot_use_gives_way_to_the_cpu(monkeypatch, caplog, is_seen, cause):
    """As PyPI's PyTorch does on a driver before 580, and on a Pascal card."""

    def first_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr("torch.version.cuda", "13.0")
    monkeypatch.setattr("torch.cuda.is_available", lambda: is_seen)
    monkeypatch.setattr("torch.ones", first_kernel)
    choose = devices.choose_device.__wrapped__
    assert choose("auto") == "cpu"
    (line,) = caplog.text.splitlines()
    assert cause in line
    with pytest.raises(SettingError, match=cause):
        choose("cuda")


def test_options_of_live_need_it(refused):
    assert "add --live" in refused("doctor", "--robot", "ecm")
