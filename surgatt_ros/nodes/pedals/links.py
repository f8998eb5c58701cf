"""Whether Linux notices at once that an input device is gone.

It does for a cable. Over a radio, the last state stands for seconds, or for ever behind a receiver.
"""

import re
from pathlib import Path

DEVICES = Path("/sys/class/input")
_BLUETOOTH = 0x05  # From linux/input.h.
_RADIO = re.compile(r"wireless|cordless|receiver|transceiver|dongle|2\.4 ?G|F710", re.IGNORECASE)
_SONY = 0x054C  # Its pads call themselves wireless on a cable too.
_SONYS_RECEIVER = 0x0BA0


def why_wireless(device: str) -> str:
    """The refusal of a device such as `event4` or `js0`, if it is wireless."""
    folder = DEVICES / device / "device"
    try:
        name = (folder / "name").read_text(errors="replace").strip()
        bus, vendor, product = (
            int((folder / "id" / part).read_text(), 16) for part in ("bustype", "vendor", "product")
        )
    except OSError:  # It has just been unplugged.
        return ""
    is_radio = product == _SONYS_RECEIVER if vendor == _SONY else _RADIO.search(name)
    if bus != _BLUETOOTH and not is_radio:
        return ""
    return (
        f"{name} is wireless, so it cannot be the pedal: if its link is lost, it stays pressed. "
        "Use a cable."
    )


def why_a_joystick_is_wireless() -> str:
    """Any of this computer's, because a `Joy` message does not say which one it is from."""
    refusals = (why_wireless(path.name) for path in sorted(DEVICES.glob("js*")))
    return next(filter(None, refusals), "")
