from types import SimpleNamespace

from bagging import message, ours, stamp, write_bag

from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.evaluation.runs.latency import LatencyMeter
from surgatt_ros.evaluation.runs.recording import summarise

MS, TAKEN_NS = 10**6, 5 * 10**9


def test_latency_ends_at_the_first_setpoint_after_the_command_in_any_order_of_recording(tmp_path):
    def command(**fields):
        return ours("HolderCommand", TAKEN_NS, source_stamp=stamp(TAKEN_NS), **fields)

    shown = message("sensor_msgs/msg/TimeReference", header={"stamp": stamp(TAKEN_NS)})
    setpoint = message("std_msgs/msg/Float64MultiArray")
    records = [
        (topics.HOLDER_STATUS, 1, ours("HolderStatus", TAKEN_NS, state=1)),
        (topics.FRAME, 100, shown),
        *((topics.VIRTUAL_SETPOINTS, time_ms, setpoint) for time_ms in (104, 114, 116, 141)),
        (topics.COMMAND, 115, command(twist={"angular": {"z": 0.1}})),
        (topics.COMMAND, 140, command()),
    ]
    records = [(f"/{topic}", TAKEN_NS + ms * MS, content) for topic, ms, content in records]
    found = summarise(BagReader(write_bag(tmp_path / "bag", records)))
    assert (found["latency_ms"]["max"], found["setpoint_latency_ms"]["max"]) == (15, 16)
    assert (found["setpoint_gap_max_ms"], found["moving_fraction"]) == (25, 0.5)


def test_time_without_the_arm_is_neither_a_latency_nor_a_gap():
    def command(released):
        return SimpleNamespace(source_stamp=SimpleNamespace(**stamp(TAKEN_NS)), released=released)

    def holder(state):
        return SimpleNamespace(state=state, command_age_s=-1)

    meter, stages = LatencyMeter(), set()
    for topic, time_ms, content in (
        (topics.HOLDER_STATUS, 0, holder(1)),
        (topics.VIRTUAL_SETPOINTS, 10, None),
        (topics.COMMAND, 20, command(released=False)),
        (topics.HOLDER_STATUS, 25, holder(3)),
        (topics.COMMAND, 30, command(released=True)),
        (topics.HOLDER_STATUS, 900, holder(1)),
        (topics.VIRTUAL_SETPOINTS, 910, None),
    ):
        stages |= {stage for stage, _ in meter.feed(topic, TAKEN_NS + time_ms * MS, content)}
    assert stages == {"image_to_command"}
