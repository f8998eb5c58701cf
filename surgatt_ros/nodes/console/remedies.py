"""What to do about each reason, where its own sentence does not say."""

from surgatt_ros.control.status import PlannerState, Reason

_PRESS_AGAIN = "Release the pedal and press it again."
_DOCTOR = "Run `surgatt doctor --live`."
_REMEDIES: dict[tuple[int, ...], str] = {
    (Reason.PEDAL_RELEASED,): "Hold it down to let the scope move.",
    (Reason.TARGET_INVALID, Reason.TARGET_UNCONFIDENT): (
        "Bring the working instrument into a clear view, or jog the scope to it."
    ),
    (Reason.AT_LIMIT, Reason.INFEASIBLE): "Jog the scope back, or work nearer the middle.",
    (Reason.NEAR_SINGULARITY,): "Move the arm's base.",
    (Reason.JOINTS_SILENT, Reason.SEED_SILENT): "Check the arm's driver and its cable.",
    (Reason.PEDAL_SILENT,): "Check the pedal and its driver.",
    (Reason.TARGET_SILENT,): "Perception's health, below, may say why.",
    (Reason.HOLDER_SILENT,): "Start the holder again.",
    (Reason.COMMAND_SILENT, Reason.STALLED): "Close other programs, and check that the nodes run.",
    (Reason.NON_FINITE, Reason.UNKNOWN_JOINT, Reason.ARM_STATE_UNKNOWN): _DOCTOR,
    (Reason.BAD_STAMP, Reason.TIME_JUMP): "Synchronise the computers' clocks.",
    (
        Reason.SECOND_PLANNER,
        Reason.SECOND_PEDAL,
        Reason.SECOND_HOLDER,
        Reason.SECOND_PERCEPTION,
    ): "End the extra one. One that was killed still counts for a few seconds.",
    (Reason.FROZEN_IMAGE,): "Check the camera and its cable.",
    (Reason.RECALL_BLOCKED,): "Move the instrument aside and recall again, or jog the scope in.",
    (Reason.POLICY_FAILED, Reason.POLICY_NONSENSE, Reason.POLICY_LATE): "See the planner's log.",
    (Reason.NEAR_TISSUE,): "Draw the scope back to pass.",
    (Reason.NO_SUCH_HAND,): "Bring that instrument into view, or resume.",
    (Reason.OFF_TROCAR,): "Put the scope in the trocar, or run `surgatt calibrate trocar`.",
    (Reason.FOLLOWING_ERROR,): "Check that nothing blocks the arm, or run `surgatt calibrate arm`.",
    (
        Reason.COMMAND_TOO_FAST,
        Reason.JOINT_LIMIT,
        Reason.LEAVES_TROCAR,
        Reason.LEAVES_CONE,
        Reason.LEAVES_INSERTION_RANGE,
        Reason.TIP_TOO_FAST,
        Reason.TURNS_WITHDRAWN,
    ): "Give the planner and the holder the same robot, trocar and limits.",
    (Reason.EMERGENCY_STOP, Reason.PROTECTIVE_STOP): "Clear it on the arm's own controls.",
    (Reason.HAND_GUIDED,): "End the guiding.",
    (Reason.ARM_DISABLED,): "Enable the arm, and start its program.",
    (Reason.CONTROLLER_INACTIVE,): "Activate the controller.",
}


def remedy(state: PlannerState, reason_code: int) -> str:
    """The sentences to show under a reason. For a fault, they end with how to go on."""
    own = next((text for reasons, text in _REMEDIES.items() if reason_code in reasons), "")
    if state is not PlannerState.FAULT or reason_code == Reason.NEEDS_PRESS:
        return own
    return f"{own} Then {_PRESS_AGAIN.lower()}" if own else _PRESS_AGAIN
