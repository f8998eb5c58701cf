"""The page's map of the scene, as seen from the top of the picture."""

from typing import Any

import numpy as np
import pinocchio as pin

from surgatt_ros.control.robot import Array
from surgatt_ros.nodes.common.conversions import from_point
from surgatt_ros.nodes.common.scenes import tissue_of

_SLICE_M = 0.035  # Tissue that is further above or below the view is left out.
_MAX_POINTS = 200  # Of tissue. More would only cover each other.


def scene_map(status: Any, scene: Any) -> dict[str, Any] | None:
    """Of a PlannerStatus and a Scene. None if one is silent, or the scope's pose is not known.

    Each place is in millimetres from the trocar: to the picture's right, and then ahead.
    """
    if not (status and scene and status.insertion_m):
        return None
    turn, trocar = status.camera.orientation, from_point(status.trocar)
    axes = pin.Quaternion(turn.w, turn.x, turn.y, turn.z).matrix()

    def place(points_m: Array) -> Any:
        places_mm = np.nan_to_num((points_m - trocar).dot(axes[:, ::2]) * 1e3)
        return places_mm.clip(-1e3, 1e3).round().tolist()

    lens, tissue = from_point(status.camera.position), tissue_of(scene)
    tissue = tissue[np.abs((tissue - lens).dot(axes[:, 1])) < _SLICE_M]
    return {
        "lens": place(lens),
        "tissue": place(tissue[:: len(tissue) // _MAX_POINTS + 1]),
        "instruments": [
            {
                "hand": one.hand[:1].upper(),
                "tip": place(from_point(one.tip)),
                "port": place(from_point(one.port)) if one.has_port else None,
                "look": "working" * one.working + " unseen" * (not one.in_view),
            }
            for one in scene.instruments
        ],
    }
