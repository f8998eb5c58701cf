"""States, and the reason for every stop. The numbers are published, and never change."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Now(NamedTuple):
    """One moment, on two clocks."""

    steady_s: float
    """For watchdogs. In simulation it is simulated time."""
    stamp_s: float
    """On the clock that stamps messages."""


class PlannerState(IntEnum):
    """As in PlannerStatus."""

    DISABLED = 0
    HOLD = 1
    TRACKING = 2
    JOG = 3
    FAULT = 4


class HolderState(IntEnum):
    """As in HolderStatus."""

    IDLE = 0
    ACTIVE = 1
    BRAKING = 2
    FAULT = 3


class Reason(IntEnum):
    """Why the scope does not move, or not as it was asked to."""

    sentence: str

    def __new__(cls, code: int, sentence: str = "") -> "Reason":
        member = int.__new__(cls, code)
        member._value_, member.sentence = code, sentence
        return member

    NONE = 0, ""
    PEDAL_RELEASED = 1, "The pedal is released."
    NEEDS_PRESS = 2, "Release the pedal, then press it."
    CENTRED = 3, "The target is inside the dead zone."
    MANUAL = 4, "The mode is manual: only planner/jog moves the scope."
    DWELLING = 5, "The target has left the dead zone. The scope waits to see if it stays there."
    HELD = 6, "The view is held: planner/resume lets the scope follow again."
    RECALLING = 7, "The scope is going to the stored view."
    INSTRUMENT_LEAVING = 8, "The instrument is on its way out or in. The view waits for it."
    CHECKING_PICTURE = 9, "The picture has not answered the scope's motion. The scope waits for it."

    TARGET_INVALID = 10, "The target is not valid."
    TARGET_UNCONFIDENT = 11, "The target's confidence is too low."
    TARGET_RESUMING = 12, "Waiting for the target to stay valid."
    NO_CAMERA_MODEL = (
        13,
        "No calibrated camera_info has come: publish it, or set field_of_view_deg.",
    )
    AT_LIMIT = 14, "A joint, the pivot cone or the insertion is at its limit."
    INFEASIBLE = 15, "No motion keeps every limit, so the arm brakes."
    SLOWED = 16, "The arm goes slowly, since its joints may lag unequally: `surgatt calibrate arm`."
    NEAR_SINGULARITY = (
        17,
        "The arm is near a singularity, where it can hardly pivot: see `surgatt robot check`.",
    )
    WITHDRAWN = (
        18,
        "The scope is drawn back, short of insertion_range_m: jog it inwards, or guide it in.",
    )
    RECALL_BLOCKED = (
        19,
        "An instrument or tissue may be in the way, so the recall has stopped short. "
        "The view is held.",
    )

    JOINTS_SILENT = 20, "No joint states are arriving."
    PEDAL_SILENT = 21, "The pedal is not repeating planner/enable."
    TARGET_SILENT = 22, "No targets are arriving: check the camera and perception."
    HOLDER_SILENT = 23, "The holder has stopped reporting."
    COMMAND_SILENT = 24, "No commands are arriving from the planner."
    STALLED = 25, "This process did not run for too long."
    SEED_SILENT = 26, "The arm's own setpoints are not arriving on seed_topic."

    NON_FINITE = 30, "A message holds a value that is not finite or not in range."
    UNKNOWN_JOINT = 31, "A message does not name the robot's joints."
    BAD_STAMP = 32, "A stamp is zero or far from now."
    TIME_JUMP = 33, "The clock jumped."
    SECOND_PLANNER = 34, "More than one planner is running."
    SECOND_PEDAL = 35, "More than one node publishes planner/enable."
    FROZEN_IMAGE = 36, "The image does not change although the scope moves."
    SECOND_HOLDER = 37, "More than one holder is running."
    SECOND_PERCEPTION = 38, "More than one node publishes attention/target."
    PICTURE_TURNED = (
        39,
        "The picture moves the wrong way. Turn the camera head back on the scope, switch off any "
        "mirroring, or run `surgatt calibrate scope`.",
    )

    OFF_TROCAR = 40, "The shaft does not pass through the trocar: check trocar_m."
    FOLLOWING_ERROR = 41, "The arm does not follow its setpoints."
    HOLDER_FAULT = 42, "The holder has stopped the arm."
    COMMAND_TOO_FAST = 43, "A command exceeds a joint's speed limit."
    JOINT_LIMIT = 44, "A command would take a joint past its limit."
    LEAVES_TROCAR = 45, "The holder refused a motion that takes the shaft off the trocar."
    LEAVES_CONE = 46, "The holder refused a motion that leaves the pivot cone."
    LEAVES_INSERTION_RANGE = 47, "The holder refused a motion that leaves the insertion range."
    TIP_TOO_FAST = 48, "The holder refused a motion that exceeds the tip's speed limit."
    TURNS_WITHDRAWN = 49, "The holder refused to turn a scope that is drawn back."

    EMERGENCY_STOP = 50, "The arm is in an emergency stop."
    PROTECTIVE_STOP = 51, "The arm's own safety functions have stopped it."
    HAND_GUIDED = 52, "The arm is released for guiding by hand."
    ARM_DISABLED = 53, "The arm is not enabled, or its program is not running."
    CONTROLLER_INACTIVE = 54, "The arm's controller is not active."
    SPEED_SCALED = 55, "The arm's speed is scaled down: set it to 100 %."
    ARM_STATE_UNKNOWN = 56, "The arm's own state cannot be read."
    CONE_NOT_KEPT = 57, "The cone cannot be remembered: set pivot_axis, or XDG_STATE_HOME."

    TARGET_ON_LENS = (
        60,
        "The target keeps its place in the picture while the scope turns, as a smear does. "
        "Wipe the lens.",
    )
    NEAR_TISSUE = 61, "The scope is as near to the tissue as min_tissue_distance_m allows."
    UNMAPPED = 62, "The scope goes slowly, since it has not yet seen how far away the tissue is."
    NO_SUCH_HAND = 63, "The order names a hand that has not been seen lately. The view waits."

    POLICY_STAYS = 70, "The policy keeps the view as it is."
    POLICY_FAILED = 71, "The policy has failed."
    POLICY_NONSENSE = 72, "The policy's answer is not a view that the scope can take."
    POLICY_LATE = 73, "The policy does not answer in time."
    POLICY_TOO_NEAR = (
        74,
        "The policy asks for a view too near the tissue. The scope keeps off.",
    )

    STOP_PRESSED = 90, "The stop button was pressed."


@dataclass(frozen=True)
class Cause:
    """A reason, with the particulars of this case. It is false if nothing is the matter."""

    reason: Reason = Reason.NONE
    detail: str = ""

    def __bool__(self) -> bool:
        return self.reason is not Reason.NONE

    def __str__(self) -> str:
        return f"{self.reason.sentence} {self.detail}".strip()


FINE = Cause()


def holder_fault(state: int, sentence: str) -> Cause:
    """What the holder's status means to the planner."""
    detail = sentence.removeprefix(Reason.HOLDER_FAULT.sentence).strip()
    return Cause(Reason.HOLDER_FAULT, detail) if state == HolderState.FAULT else FINE
