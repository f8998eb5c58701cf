from types import SimpleNamespace

import numpy as np
from bagging import stamp

from surgatt_ros.data import topics
from surgatt_ros.evaluation.runs.setpoints import SetpointMeter


def test_latency_ends_at_the_first_setpoint_after_the_command_in_any_order_of_recording():
    meter, taken = SetpointMeter(), SimpleNamespace(**stamp(5 * 10**9))
    command = SimpleNamespace(source_stamp=taken, released=False, joint_velocities=np.ones(2))
    meter.feed(topics.HOLDER_STATUS, 1, SimpleNamespace(state=1))
    meter.feed(topics.FRAME, 100, SimpleNamespace(header=SimpleNamespace(stamp=taken)))
    for time_ms in (104, 114, 116, 141):
        meter.feed(topics.VIRTUAL_SETPOINTS, time_ms, None)
    meter.feed(topics.COMMAND, 115, command)
    command.joint_velocities = np.zeros(2)
    meter.feed(topics.COMMAND, 140, command)
    found = meter.summary()
    assert round(found["setpoint_latency_ms"]["p50"]) == 16
    assert (found["setpoint_gap_max_ms"], found["moving_fraction"]) == (25, 0.5)
