"""The simulated bench as a bag's records."""

import math

import cv2
import numpy as np
import pinocchio as pin
from bagging import START_NS, message, stamp

from surgatt_ros.sim.calibration_rig import MOVE_S, REST_S

POSE_S = MOVE_S + REST_S


def records(bench, duration_s, image_times_s=(), stamp_error_ns=0):
    """Joint states at 50 Hz, and JPEG frames."""
    cycles = {round(time_s / 0.02) for time_s in image_times_s}
    for cycle in range(round(duration_s / 0.02)):
        time_s, time_ns = cycle * 0.02, START_NS + cycle * 20_000_000
        state = {
            "name": bench.robot.joint_names[::-1],
            "position": bench.joints(time_s)[::-1].copy(),
        }
        header = {"stamp": stamp(time_ns)}
        yield (
            "/joint_states",
            time_ns,
            message("sensor_msgs/msg/JointState", header=header, **state),
        )
        if cycle in cycles:
            frame = {"format": "jpeg", "data": cv2.imencode(".jpg", bench.image(time_s))[1].ravel()}
            frame["header"] = {"stamp": stamp(time_ns + stamp_error_ns)}
            yield "/scope/compressed", time_ns, message("sensor_msgs/msg/CompressedImage", **frame)


def tour(bench, poses, **options):
    """Two frames in motion and one at rest for each pose."""
    times_s = [number * POSE_S + into_s for number in range(poses) for into_s in (0.4, 0.7, 1.6)]
    return records(bench, poses * POSE_S, times_s, **options)


def camera_error_deg(planner, bench):
    turn = pin.rpy.rpyToMatrix(*planner["camera_rpy_rad"]).T @ bench.mount.rotation
    return math.degrees(np.linalg.norm(pin.log3(turn)))
