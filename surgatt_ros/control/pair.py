"""The planner and the holder in one process, wired as their nodes are."""

from surgatt_ros.control.planning.planner import Plan, Planner
from surgatt_ros.control.safety.holder import Holder, Setpoint
from surgatt_ros.control.status import Now, holder_fault


def step_pair(
    planner: Planner, holder: Holder, positions: list[float], pedal: bool, now: Now
) -> tuple[Plan, Setpoint | None]:
    """One control cycle, on the joints as measured now."""
    for part in (holder, planner):
        part.on_joints(planner.robot.joint_names, positions, now.stamp_s, now)
        part.on_pedal(pedal, now)
    planner.on_holder(holder_fault(holder.state, str(holder.cause)), *holder.stream, now)
    planner.solver.stranding.on_lags(holder.lags_s)
    plan = planner.step(now)
    holder.on_command(plan.command, now)
    return plan, holder.step(now)
