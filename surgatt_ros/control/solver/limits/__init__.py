"""What the solver must keep. A new limit is one file here, and one line in `LIMITS`."""

from surgatt_ros.control.solver.limits import base, cone, insertion, joints, scope, trocar

LIMITS: tuple[type[base.Limit], ...] = (
    trocar.TrocarLimit,
    trocar.SetpointLimit,
    cone.ConeLimit,
    insertion.InsertionLimit,
    joints.JointPositionLimit,
    joints.JointSpeedLimit,
    joints.JointAccelerationLimit,
    scope.TipSpeedLimit,
    scope.TipAccelerationLimit,
    scope.TurnSpeedLimit,
)
