"""Between an observation and its messages."""

from rclpy.node import Node
from std_msgs.msg import Header

from surgatt_ros import msg
from surgatt_ros.data import topics
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Background, Observation
from surgatt_ros.nodes.common.base import RELIABLE


class ObservationPublisher:
    """Publishes the planner's one message, and then its parts on their own topics, for users."""

    def __init__(self, node: Node) -> None:
        self._observations = node.create_publisher(msg.Observation, topics.OBSERVATION, RELIABLE)
        self._instruments = node.create_publisher(msg.Instruments, topics.INSTRUMENTS, RELIABLE)
        self._targets = node.create_publisher(msg.FovTarget, topics.TARGET, RELIABLE)

    def publish(
        self, seen: Observation, header: Header, size: tuple[int, int], processing_s: float = 0.0
    ) -> None:
        """`header` and `size`, in pixels, are those of the image."""
        target = to_target(seen, header, size)
        target.processing_time_s = processing_s
        instruments = [to_instrument(one) for one in seen.instruments]
        gone = seen.background or Background(0.0, 0.0, 0)
        self._observations.publish(
            msg.Observation(
                header=header,
                target=target,
                instruments=instruments,
                types=[one.type for one in seen.instruments],
                attended_id=seen.attended_id,
                background_x=float(gone.x),
                background_y=float(gone.y),
                background_run=int(gone.run),
                landmark_ids=[one.id for one in seen.landmarks],
                landmark_x=[one.x for one in seen.landmarks],
                landmark_y=[one.y for one in seen.landmarks],
            )
        )
        self._instruments.publish(
            msg.Instruments(header=header, instruments=instruments, attended_id=seen.attended_id)
        )
        self._targets.publish(target)


def to_target(seen: Observation, header: Header, size: tuple[int, int]) -> msg.FovTarget:
    """`header` and `size`, in pixels, are those of the image."""
    target = msg.FovTarget(
        header=header,
        valid=seen.valid,
        reason=seen.reason,
        frame_repeated=seen.frame_repeated,
        confidence=float(seen.confidence),
    )
    target.x, target.y = map(float, seen.centroid)
    target.box_x, target.box_y, target.box_width, target.box_height = map(float, seen.box)
    target.content_x, target.content_y = map(float, seen.centre)
    target.content_radius_x, target.content_radius_y = map(float, seen.radii)
    target.image_width, target.image_height = size
    return target


def to_instrument(one: Instrument) -> msg.Instrument:
    """All but its type, which the message does not hold."""
    message = msg.Instrument(
        id=one.id,
        confidence=float(one.confidence),
        shaft_width=float(one.shaft_width),
        passive=bool(one.passive),
        moving=bool(one.moving),
    )
    message.box_x, message.box_y, message.box_width, message.box_height = map(float, one.box)
    message.tip_x, message.tip_y = map(float, one.tip)
    message.shaft_x, message.shaft_y = map(float, one.shaft)
    return message
