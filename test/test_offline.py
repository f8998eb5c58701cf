"""Nothing reaches for the network, even on a first start."""

import os
import subprocess
import sys

WATCHED = """
import sys
from surgatt_ros.cli.main import main

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print("NETWORK", event, arguments, flush=True)
        raise OSError("There is no network.")

sys.addaudithook(watch)
main(sys.argv[1:])
"""


def test_first_run_converts_the_model_and_contacts_nothing(video, tmp_path):
    fresh = {name: str(tmp_path) for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
    command = [
        sys.executable,
        "-c",
        WATCHED,
        "track",
        video,
        "--device=cpu",
        "--out",
        tmp_path / "o",
    ]
    printed = subprocess.check_output(command, env=os.environ | fresh, text=True)
    assert "50 frames on openvino" in printed
    assert "NETWORK" not in printed
    assert list(tmp_path.glob("surgatt_ros/openvino/*.trunk"))
