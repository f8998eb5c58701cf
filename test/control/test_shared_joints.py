"""A gripper that reports its own joints on the arm's topic."""

import numpy as np
import pytest
from rig import centring_rig

from surgatt_ros.control.status import PlannerState, Reason

GRIPPER = (["left_finger", "right_finger"], [0.011, 0.011])


def run(rig, seconds, gripper_stamp=None):
    for _ in range(round(seconds * 100)):
        for part in (rig.planner, rig.holder) if gripper_stamp else ():
            part.on_joints(*GRIPPER, gripper_stamp(rig.time_s), rig.now)
        rig.run(0.01)
    return rig.trace.plans[-1].state, rig.trace.plans[-1].cause.reason


def tracking():
    rig = centring_rig("lbr_med7")
    rig.press()
    rig.put_tool(0.4, 0.1)
    return rig


@pytest.mark.parametrize("stamp", [lambda now: now, lambda now: 0.0, lambda now: now + 0.3])
def test_gripper_changes_nothing_of_the_motion(stamp):
    alone, shared = tracking(), tracking()
    run(alone, 0.6)
    assert run(shared, 0.6, stamp)[0] is PlannerState.TRACKING
    assert np.ptp(alone.trace.setpoints, axis=0).max() > 1e-3
    assert np.array_equal(shared.trace.setpoints, alone.trace.setpoints)


def test_gripper_does_not_hide_the_arms_silence():
    rig = tracking()
    run(rig, 0.4, float)
    rig.silent.add("joints")
    assert run(rig, 0.07, float) == (PlannerState.FAULT, Reason.JOINTS_SILENT)


def test_other_names_are_reported_until_the_arm_is_heard():
    rig = centring_rig("lbr_med7")
    rig.silent.add("joints")
    assert run(rig, 0.1, float) == (PlannerState.DISABLED, Reason.UNKNOWN_JOINT)
    rig.silent.clear()
    assert run(rig, 0.1, float) == (PlannerState.DISABLED, Reason.PEDAL_RELEASED)
