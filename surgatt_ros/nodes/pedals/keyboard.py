"""A USB foot pedal that is a keyboard, read through evdev."""

from pathlib import Path
from typing import Any

from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.pedals.links import why_wireless


class KeyboardPedal:
    """Each reading asks the kernel which keys are down, and so fails once the device is gone."""

    def __init__(self, path: str, keys: list[str]) -> None:
        """Each of the `keys` is the button of its place in that list."""
        try:
            import evdev
        except ImportError as error:
            raise SettingError("pedal_device needs Python's evdev: install it.") from error
        self._evdev, self._path = evdev, Path(path)
        names = [f"KEY_{key}" if "_" not in key else key for key in map(str.upper, keys)]
        if unknown := [name for name in names if name not in evdev.ecodes.ecodes]:
            raise SettingError(f"Parameter pedal_keys: Linux has no {unknown[0]}. Try KEY_B.")
        self._codes = [evdev.ecodes.ecodes[name] for name in names]
        self._device: Any = None
        self.problem = ""
        """Why it gives no buttons, or fewer than the user may expect."""
        self.is_refused = False

    def read(self) -> list[int] | None:
        """Its buttons. There are none while it is unplugged or refused."""
        try:
            self._device = self._device or self._open()
            if self._device is None:
                return []
            down = set(self._device.active_keys())
        except OSError as error:
            self.close()
            self.is_refused, self.problem = False, self._explain(error)
            return []
        if unlisted := down - set(self._codes):  # It stays, so that a tap is long enough to read.
            self.problem = f"The pedal sends {self._name(min(unlisted))}: add that to pedal_keys."
        if down.intersection(self._codes):
            self.problem = ""
        return [int(code in down) for code in self._codes]

    def close(self) -> None:
        """Give the device back."""
        if device := self._device:
            self._device = None
            device.close()

    def _open(self) -> Any:
        self.problem = why_wireless(self._path.resolve().name)
        self.is_refused = bool(self.problem)
        if self.is_refused:
            return None
        self._device = self._evdev.InputDevice(str(self._path))
        self._device.grab()  # Or its keys would be typed into whichever window has the focus.
        if not self._codes:
            self.problem = "pedal_keys is empty. Press the pedal, and this names its key."
        return self._device

    def _name(self, code: int) -> str:
        names = self._evdev.ecodes.keys.get(code, f"key {code}")
        return names if isinstance(names, str) else names[0]

    def _explain(self, error: OSError) -> str:
        remedy = "Plug it in, and give its event file under /dev/input/by-id as pedal_device."
        if isinstance(error, PermissionError):
            remedy = "Add your user to the group `input`, and log in again."
        return f"The pedal {self._path} cannot be read: {error.strerror}. {remedy}"
