"""How well the calibration recovers a misplaced trocar and camera on the simulated rig."""

import argparse
import math
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pinocchio as pin
import yaml

from surgatt_ros.calibration.capture import Capture, JointLog
from surgatt_ros.calibration.scope import fit_scope
from surgatt_ros.calibration.trocar import fit_trocar
from surgatt_ros.cli.common.options import print_table
from surgatt_ros.data.frames.framing import Framing
from surgatt_ros.sim.calibration_rig import MOVE_S, REST_S, CalibrationRig, CalibrationRigSettings

VIEWS, PIVOT_S, DELAY_S = 16, 30, 0.08


def misplace(seed, robot, folder):
    """A scenario with the trocar 8 mm, and the camera 4 degrees and 2 mm, off in any direction."""
    ways = np.random.default_rng(seed).normal(size=(3, 3))
    sizes = [[0.008 * (robot != "ecm")], [math.radians(4)], [0.002]]
    offsets = (ways / np.linalg.norm(ways, axis=1, keepdims=True) * sizes).tolist()
    names = ("trocar_offset_m", "camera_offset_rpy_rad", "camera_offset_m")
    scenario = {"format_version": 1, "duration_s": 1, "hook": [{"time_s": 0}]}
    path = folder / "scenario.yaml"
    path.write_text(yaml.safe_dump(scenario | dict(zip(names, offsets, strict=True))))
    return {"scenario": str(path), "seed": seed, "robot": robot}


def trocar_errors(**settings):
    rig = CalibrationRig(CalibrationRigSettings(**settings))
    fit = fit_trocar(rig.robot.tip(rig.joints(t)) for t in np.arange(0, PIVOT_S, 0.02))
    return {"trocar mm": math.dist(fit.point, rig.trocar) * 1e3}


def scope_errors(**settings):
    rig = CalibrationRig(
        CalibrationRigSettings(activity="scope", camera_delay_s=DELAY_S, **settings)
    )
    capture = Capture(JointLog(rig.robot), rig.board, Framing())
    for cycle, time_s in enumerate(np.arange(0, VIEWS * (MOVE_S + REST_S), 0.01)):
        joints = SimpleNamespace(name=rig.robot.joint_names, position=rig.joints(time_s))
        capture.add(joints, time_s)
        if cycle % 45 == 35:
            image = rig.image(time_s)
            height, width = image.shape[:2]
            shape = {"height": height, "width": width, "step": 3 * width}
            shape["header"] = SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=0))
            capture.add(SimpleNamespace(encoding="bgr8", data=image.data, **shape), time_s)
    fit = fit_scope(capture)
    error = fit.mount.inverse() * rig.mount
    return {
        "camera deg": math.degrees(np.linalg.norm(pin.log3(error.rotation))),
        "camera mm": np.linalg.norm(error.translation) * 1e3,
        "focal %": abs(fit.matrix[0, 0] / rig.lens.focal_px - 1) * 100,
        "delay ms": math.nan if fit.delay_s is None else abs(fit.delay_s - DELAY_S) * 1e3,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds, rows = range(parser.parse_args().seeds), {}
    for robot, lens in (("lbr_med7", "endoscope"), ("lbr_med7", "simulator"), ("ecm", "endoscope")):
        runs = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                rig = misplace(seed, robot, Path(folder))
                trocar = {} if robot == "ecm" else trocar_errors(**rig)
                runs.append(trocar | scope_errors(lens=lens, **rig))
        for name, summarise in (("median", np.median), ("worst", np.max)):
            figures = {key: round(summarise([run[key] for run in runs]), 2) for key in runs[0]}
            rows[f"{robot}, {lens} lens, {name}"] = figures
    print_table(rows)


if __name__ == "__main__":
    main()
