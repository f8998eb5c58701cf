import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "two_hosts.py"


def can_make_hosts():
    probe = ["unshare", "--user", "--map-root-user", "--net", "true"]
    has_tools = (
        shutil.which("ip") and shutil.which("unshare") and os.access("/dev/net/tun", os.W_OK)
    )
    return has_tools and not subprocess.run(probe, capture_output=True).returncode


@pytest.mark.alone
def test_loop_tracks_over_a_lossy_link_and_stays_stopped_after_a_cut():
    if not can_make_hosts():
        pytest.skip("Two hosts need user namespaces, `ip` and /dev/net/tun.")
    # In its namespace the holder gets no real-time scheduling. Late cycles would take another arm
    # off the trocar by enough for the holder to stop it, but an ECM's trocar is mechanical.
    command = [sys.executable, SCRIPT, "--seconds=12", "--timeout=2", "--robot=ecm"]
    found = json.loads(subprocess.check_output(command, timeout=600))
    assert 0.03 < found["lost_fraction"] < 0.07
    assert found["link_kB_s"] < 300  # One frame is 690 kB.
    assert (found["faults"], found["travel_mm"] > 10) == ([], True)
    assert found["in_view_fraction"] > 0.9
    assert found["latched"] == "TARGET_SILENT", found["reason"]
    assert found["travel_after_return_mm"] < 1e-3
    assert any("The clock of camera" in line for line in found["doctor"])
