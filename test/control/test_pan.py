"""When a pan starts."""

import numpy as np
import pytest

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.follower.pan import Pan, Subject
from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.scene.geometry import FieldOfView
from surgatt_ros.control.view import Urgency, View
from surgatt_ros.data.observation import Observation


@pytest.mark.parametrize(
    ("urgency", "place", "starts"),
    [
        (Urgency.USUAL, 0.32, True),
        (Urgency.RELUCTANT, 0.32, False),
        (Urgency.RELUCTANT, 0.42, True),
    ],
)
def test_reluctant_pan_waits_for_the_edge_however_fast_the_point_is(urgency, place, starts):
    frame = Observation(0.0, True, 0.9, (0.5, 0.5), (0.5, 0.5, 0.1, 0.1))
    field = FieldOfView(Camera.from_field_of_view(70, 16 / 9), frame)
    pan, subject = (
        Pan(FollowerSettings(robot="ecm")),
        Subject(complex(place), 0.06, velocity=0.4, drift=0.4),
    )
    pan.consider(View(np.zeros(3), urgency=urgency), subject, field, 0.04)
    assert pan.is_on == starts
