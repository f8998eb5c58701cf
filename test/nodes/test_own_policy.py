"""The same file steers through the real nodes, on stepped time and on the real clock."""

import json
from pathlib import Path

import pytest
from probing import probing
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from simulating import changed_scenario
from surgatt_ros.msg import PlannerStatus

from surgatt_ros.control.status import Reason
from surgatt_ros.nodes.launch.setups import loosened, simulation_graph

MIDPOINT = Path(__file__).parents[2] / "examples" / "midpoint.py"
WATCHING = """
class Watching(Midpoint):
    needs_picture = True

    def view(self, scene):
        assert scene.picture.shape == (360, 640, 3) and scene.picture.any()
        while __import__("os").path.exists(__file__ + ".hang"):
            pass
        return super().view(scene)
"""


@pytest.fixture
def watching(tmp_path):
    (path := tmp_path / "mine.py").write_text(MIDPOINT.read_text() + WATCHING)
    return path


def test_policy_steers_the_simulation(tmp_path, watching, surgatt):
    scenario = changed_scenario(tmp_path, "step", duration_s=1.2, step_s=None)
    options = ("--scenario", scenario, "--ground-truth", "--no-overlay", "--out", tmp_path / "out")
    assert "Steered by Watching" in surgatt("sim", "--policy", f"{watching}:Watching", *options)
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["starts"], summary["faults"]) == (1, {})


@pytest.mark.alone
def test_policy_steers_an_emulator_and_its_hang_stops_nothing_but_the_arm(tmp_path, watching):
    simulator = {"robot": "ecm", "scenario": "step", "ground_truth": True}
    graph = loosened(simulation_graph(simulator, {"planner": {"policy": f"{watching}:Watching"}}))
    with probing(tmp_path) as probe:
        probe.listen("planner/status", PlannerStatus)
        for name, values in graph.nodes.items():
            probe.processes.start(name, values)
        probe.next("planner/status", lambda m: m.state == m.TRACKING and m.pivot_rad > 0.02)
        Path(f"{watching}.hang").touch()
        status = probe.next("planner/status", lambda m: m.reason_code == Reason.POLICY_LATE)
        assert (status.state, "mine.py:Watching" in status.reason) == (status.FAULT, True)
        probe.until(lambda: " in view" in probe.processes.log("planner"))

        another = Parameter("policy", value=f"{MIDPOINT}:Midpoint").to_parameter_msg()
        request = SetParameters.Request(parameters=[another])
        (result,) = probe.call(SetParameters, "planner/set_parameters", request).results
        assert (result.successful, "read-only" in result.reason) == (False, True)
