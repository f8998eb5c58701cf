"""A pedal or a gamepad as the planner's enable and jog, and as the surgeon's orders."""

import math
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from surgatt_ros.control.messages import ORDERS, Order
from surgatt_ros.settings import Settings, Vector3

_SETTLED_S = 1.0  # Longer than a finger holds a trigger half-way.
_RETURN_S = 0.3  # A device that comes back reads as released until its first report.
_FULL = 0.95  # An axis beyond this stands at its end, as a released trigger does.


class JoySettings(Settings):
    """Which of the device's buttons and axes does what."""

    enable_button: int = Field(0, ge=0, le=255)
    """The button that must be held for any motion."""
    pedal_device: str = ""
    """A foot pedal that is a keyboard, such as `/dev/input/by-id/usb-FootSwitch-event-kbd`."""
    pedal_keys: list[str] | None = None
    """That pedal's keys, such as `[KEY_B]`. They count as buttons 0, 1 and so on."""
    pedal_topic: str = ""
    """A foot pedal that sends a Joy only when it changes, such as the dVRK's."""
    pedal_heartbeat_topic: str = ""
    """A JointState that the node of `pedal_topic` repeats. Its silence releases that pedal."""
    pan_axis: int = Field(0, ge=-1, le=63)
    """Left turns the view left. -1, or an axis that the device lacks, is none."""
    tilt_axis: int = Field(1, ge=-1, le=63)
    """Up turns the view up."""
    roll_axis: int | None = Field(None, ge=-1, le=63)
    """Left rolls the camera anticlockwise. If unset, the right stick: 2, or 3 under `joy_node`."""
    insert_axis: int | None = Field(None, ge=-1, le=63)
    """Up inserts, and down retracts. If unset, the right stick: 3, or 4 under `joy_node`."""
    pan_rad_s: float = Field(0.2, ge=-1, le=1)
    """At full deflection. A negative speed reverses its axis."""
    tilt_rad_s: float = Field(0.2, ge=-1, le=1)
    """At full deflection."""
    roll_rad_s: float = Field(0.4, ge=-1, le=1)
    """At full deflection."""
    insert_m_s: float = Field(0.008, ge=-0.03, le=0.03)
    """At full deflection."""
    dead_zone: float = Field(0.15, ge=0, le=0.9)
    """A smaller deflection counts as none, so that a worn stick does not override tracking."""
    joy_timeout_s: float = Field(0.2, gt=0, le=5)
    """After this silence of `joy`, or of a heartbeat, the pedal is released."""
    hold_button: int = Field(-1, ge=-1, le=255)
    """The button that calls `planner/hold`. -1 is none."""
    resume_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/resume`."""
    store_view_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/store_view`."""
    recall_view_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/recall_view`."""
    follow_left_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/follow_left`."""
    follow_right_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/follow_right`."""
    follow_both_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/follow_both`."""
    overview_button: int = Field(-1, ge=-1, le=255)
    """The one that calls `planner/overview`."""

    @property
    def order_buttons(self) -> dict[Order, int]:
        """The button of each order that has one."""
        buttons = {order: getattr(self, f"{order}_button") for order in ORDERS}
        return {order: button for order, button in buttons.items() if button >= 0}

    @model_validator(mode="after")
    def _gives_each_button_one_job(self) -> Self:
        jobs = {self.enable_button: "enable"}
        for order, button in self.order_buttons.items():
            if (job := jobs.setdefault(button, order)) != order:
                raise ValueError(
                    f"{job}_button and {order}_button are both {button}: change one, or give -1"
                )
        return self

    @model_validator(mode="after")
    def _has_one_pedal_whose_loss_shows(self) -> Self:
        if self.pedal_device and self.pedal_topic:
            raise ValueError("pedal_device and pedal_topic are both set: give one")
        if self.pedal_topic and not self.pedal_heartbeat_topic:
            raise ValueError(
                "pedal_topic needs a pedal_heartbeat_topic, because a pedal that tells only its "
                "changes would stay pressed if its driver died"
            )
        return self


class Joystick:
    """A control counts only once it has been seen at rest.

    So a device that comes back with its button held makes no press. An axis jogs only if it was
    centred before the press, and is no trigger: `joy_node` has those rest at full deflection.
    """

    def __init__(self, settings: JoySettings) -> None:
        self._settings = settings
        self._heard_s = self._lost_s = -math.inf
        self._button: bool | None = None
        self._was_up = False
        self._orders_up: set[Order] = set()
        self._axes: list[float] = []
        self._were_centred: set[int] = set()
        self._triggers: dict[int, float] = {}
        """The axes that stood at an end with the button up, and since when each has rested."""
        self.refusal = ""
        """Why the device may give only orders, if so."""

    def on_joy(self, axes: Sequence[float], buttons: Sequence[int], time_s: float) -> list[Order]:
        """Returns the orders whose buttons have just gone down."""
        if self.is_silent(time_s):
            self._was_up, self._were_centred, self._triggers = False, set(), {}
            self._orders_up = set()
            self._lost_s = time_s if self._heard_s > -math.inf else -math.inf
        self._heard_s, index = time_s, self._settings.enable_button
        is_usable = index < len(buttons) and not self.refusal
        # The dVRK sends a 2 after a quick tap, and then no release.
        self._button = buttons[index] == 1 if is_usable else None
        self._axes = list(axes)
        if not all(map(math.isfinite, axes)):
            self._button, self._axes = None, []
        if self._button is None:
            self._was_up, self._lost_s = False, time_s
        elif not self._button and time_s - self._lost_s >= _RETURN_S:
            self._was_up = True
        if self._button is False:
            self._note_rest(time_s)
        else:
            self._triggers = dict.fromkeys(self._triggers, time_s)
        return self._orders(buttons)

    def is_silent(self, time_s: float) -> bool:
        """Whether `joy` has stopped, or the clock has gone back."""
        return not 0 <= time_s - self._heard_s <= self._settings.joy_timeout_s

    def is_pressed(self, time_s: float) -> bool:
        """The pedal's state, for `planner/enable`."""
        return bool(self._button) and self._was_up and not self.is_silent(time_s)

    def jog(self, time_s: float) -> tuple[Vector3, float]:
        """The angular velocity in the optical frame, and the speed of insertion."""
        if not self.is_pressed(time_s):
            return (0.0, 0.0, 0.0), 0.0
        settings = self._settings
        pan, tilt, roll, insert = map(self._deflection, self._layout().values())
        # Joy counts left and up as positive. The optical frame has x right and y down.
        turn = tilt * settings.tilt_rad_s, -pan * settings.pan_rad_s, -roll * settings.roll_rad_s
        return turn, insert * settings.insert_m_s

    def problem(self) -> str:
        """Why the last message does less than the user may expect."""
        settings = self._settings
        if self._button is None:
            return self.refusal or (
                f"The device has no button {settings.enable_button}, or an axis is not finite: "
                "check enable_button."
            )
        if not self._was_up:
            return "Release the button, then press it."
        for name, axis in self._layout().items():
            if 0 <= axis < len(self._axes) and axis not in self._were_centred:
                return (
                    f"Axis {axis} is ignored until it rests in the centre with the button up. "
                    f"If it is a trigger, change {name}."
                )
        return ""

    def _orders(self, buttons: Sequence[int]) -> list[Order]:
        down = {o: buttons[b] for o, b in self._settings.order_buttons.items() if b < len(buttons)}
        given = [order for order in down if down[order] and order in self._orders_up]
        self._orders_up = {order for order in down if not down[order]}
        return ["hold"] if "hold" in given else given  # Of a fumbled press, the safe one counts.

    def _note_rest(self, time_s: float) -> None:
        centred = {
            a for a, value in enumerate(self._axes) if abs(value) <= self._settings.dead_zone
        }
        for axis, value in enumerate(self._axes):
            if value > _FULL or (axis in self._triggers and axis not in centred):
                self._triggers[axis] = time_s
        # A stick stays in the centre, and a trigger only passes through it.
        self._triggers = {a: s for a, s in self._triggers.items() if time_s - s < _SETTLED_S}
        self._were_centred = centred - self._triggers.keys()

    def _layout(self) -> dict[str, int]:
        """`game_controller_node` has six axes, with the right stick on 2 and 3.

        `joy_node` has the device's own order. Most pads have eight there, and a trigger on 2.
        """
        settings, triggers = self._settings, self._triggers.keys()
        has_eight = len(self._axes) == 8 and not {4, 5} <= triggers
        right = 3 if has_eight or {2, 5} <= triggers else 2
        return {
            "pan_axis": settings.pan_axis,
            "tilt_axis": settings.tilt_axis,
            "roll_axis": right if settings.roll_axis is None else settings.roll_axis,
            "insert_axis": right + 1 if settings.insert_axis is None else settings.insert_axis,
        }

    def _deflection(self, axis: int) -> float:
        if axis not in self._were_centred or axis >= len(self._axes):
            return 0.0
        value, dead = self._axes[axis], self._settings.dead_zone
        return math.copysign(max(0.0, min(abs(value), 1.0) - dead) / (1 - dead), value)
