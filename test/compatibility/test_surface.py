import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_every_released_name_remains_and_every_new_one_is_pinned():
    pytest.importorskip("rclpy")
    present = runpy.run_path(str(HERE / "surface.py"))["surface"]()
    released = set((HERE / "released.txt").read_text().splitlines())
    assert not released - present, "Users' programs rely on these."
    assert not present - released, "Run `make reference`."
