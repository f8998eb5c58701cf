import numpy as np
import pytest
from rig import Rig

from surgatt_ros.control.status import Reason


@pytest.mark.parametrize(("wrist_rad", "is_singular"), [(-0.02, True), (-1.4, False)])
def test_an_arm_near_a_singularity_says_so(wrist_rad, is_singular):
    rig = Rig("ur5e", mode="manual", start=np.array([0, -1.0, 1.7, -2.3, wrist_rad, 0]))
    rig.press()
    rig.planner.on_jog(np.array([0.1, 0.1, 0]), 0.0, rig.time_s, rig.now)
    rig.run(0.1)
    assert (rig.trace.plans[-1].cause.reason is Reason.NEAR_SINGULARITY) == is_singular
