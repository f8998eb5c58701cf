"""Between instruments and their message."""

from collections.abc import Iterable

from std_msgs.msg import Header

from surgatt_ros import msg
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument


def to_instruments_message(
    instruments: Iterable[Instrument], attended_id: int, header: Header
) -> msg.Instruments:
    return msg.Instruments(
        header=header,
        attended_id=attended_id,
        instruments=[
            msg.Instrument(
                id=one.id,
                **{f"box_{name}": float(value) for name, value in one.box._asdict().items()},
                confidence=float(one.confidence),
                tip_x=float(one.tip[0]),
                tip_y=float(one.tip[1]),
                shaft_x=float(one.shaft[0]),
                shaft_y=float(one.shaft[1]),
                shaft_width=float(one.shaft_width),
                passive=bool(one.passive),
                moving=bool(one.moving),
            )
            for one in instruments
        ],
    )


def from_instruments(message: msg.Instruments) -> tuple[Instrument, ...]:
    return tuple(
        Instrument(
            one.id,
            Box(one.box_x, one.box_y, one.box_width, one.box_height),
            one.confidence,
            (one.tip_x, one.tip_y),
            (one.shaft_x, one.shaft_y),
            one.shaft_width,
            one.passive,
            one.moving,
        )
        for one in message.instruments
    )
