"""The one scene that both engines build: the arm, the patient and the instruments."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol
from xml.etree import ElementTree

import jinja2
import numpy as np
import pinocchio as pin

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.virtual_arm import FIELD_OF_VIEW_DEG, REFERENCE_INSERTION_M, trocar_for
from surgatt_ros.data.files.resources import share
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError
from surgatt_ros.sim.scene import instruments, optics
from surgatt_ros.sim.scene.arm import dressed
from surgatt_ros.sim.scene.meshes import Part, tube, unit
from surgatt_ros.sim.scene.motion import Motion
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.tissue import RADIUS_MM, Tissue
from surgatt_ros.sim.scene.trainer import Trainer

STEP_S = 0.005  # Of an engine: two for each control cycle.
FRAME_S = 0.04  # Of the scope: 25 frames/s, as in the training videos.
OUTSIDE_FRAME_S = 0.12  # Every third frame, to spare rendering.
OUTSIDE_SIZE = (400, 360)  # In pixels, as high as the scope's picture.
JOINT_LAG_S = 0.03  # Of an ideal arm.
DAMPING = 5000.0  # In N m s/rad: enough to make the links' inertia negligible.
STIFFNESS = DAMPING * (1 - math.exp(-STEP_S / JOINT_LAG_S)) / STEP_S
"""With the damping, this makes each joint a stiff position servo that lags by JOINT_LAG_S."""
_ABOVE_TISSUE_MM = 5.0  # Of a working point, so that the jaws clear the tissue.
_SURFACE_STEP_M = 0.003  # From 20 mm away, the nearest point then errs by under 0.2 mm.
_OUTSIDE_FIELD_OF_VIEW_RAD = 0.9  # It holds the arm and the cavity.


@dataclass(frozen=True)
class State:
    """What an engine reports, in the arm's base frame."""

    joints: Array
    camera: pin.SE3
    """The optical frame."""
    tips: Array
    """(2, 3): the middle of each instrument's working end, the right one's first."""


class Engine(Protocol):
    """A simulator that moves and renders a scene."""

    def advance(self, setpoints: Array, steps: int) -> State:
        """`setpoints` are in the order of the scene's `joint_names`."""

    def render(self, camera: str) -> Pixels:
        """The picture of `scope` or `outside`, at a multiple of that camera's period."""

    def close(self) -> None:
        """Free what it holds."""


class Scene:
    """One seed's patient, instruments and optics, about an arm that starts near its home."""

    def __init__(
        self,
        robot: Robot,
        scenario: Scenario,
        seed: int,
        frame: Pixels | None = None,
        varied: bool = False,
        scope_angle_deg: float = 0.0,
    ) -> None:
        """With `varied`, and in any trainer, the seed also chooses the instruments' make."""
        self.robot, self.scenario, self.seed = robot, scenario, seed
        anatomy, tools, motion, camera = np.random.default_rng(seed).spawn(4)
        offset = np.array(scenario.trocar_offset_m)
        if offset.any() and robot.mechanical_rcm is not None:
            raise SettingError("This robot's mechanism fixes the trocar: remove trocar_offset_m.")
        self.start = _shifted(robot, offset)
        self.trocar = trocar_for(robot, self.start)
        angle = math.radians(scope_angle_deg)
        # By the law of sines, an angled view meets the wall this far round from the shaft.
        aside = angle - math.asin(math.sin(angle) * 1000 * REFERENCE_INSERTION_M / RADIUS_MM)
        self._to_site = pin.rpy.rpyToMatrix(-aside, 0, 0)
        self.body = pin.SE3(robot.tip(self.start).rotation @ self._to_site, self.trocar)
        """At the trocar. Its z points to the middle of the first view."""
        turn = pin.rpy.rpyToMatrix(-angle, 0, 0) @ pin.rpy.rpyToMatrix(
            *scenario.camera_offset_rpy_rad
        )
        self.mount = pin.SE3(turn, np.array(scenario.camera_offset_m, float))
        """The camera in the tip's frame."""
        dry = scenario.setting == "trainer"
        if dry and frame is not None:
            raise SettingError("A texture colours tissue, and this scenario is in a box trainer.")
        self._anatomy, self._frame = anatomy, frame
        self.instruments = [
            instruments.hook(tools, varied or dry)
            if name == "hook"
            else instruments.grasper(tools, varied or dry, name)
            for name in scenario.routes
        ]
        self.optics = optics.Optics(camera, 170) if dry else optics.Optics(camera)
        working = {scenario.working_at(s) for s in (0, *(turn.time_s for turn in scenario.turns))}
        self.motions = [
            Motion(route, scenario.scatter_mm * (index in working), motion)
            for index, route in enumerate(scenario.routes.values())
        ]
        self.tool_joints = [name for tool in self.instruments for name in tool.joint_names]
        self.joint_names = robot.joint_names + self.tool_joints
        moving = robot.chain.urdf().findall("joint[limit]")
        self.arm_servos = [joint.attrib["name"] for joint in moving]
        """The engines' names for the joints that move, mimic joints among them."""

    @cached_property
    def site(self) -> Tissue | Trainer:
        """Where the instruments work. Painting it takes a second, which a calibration is spared."""
        if self.scenario.setting == "trainer":
            return Trainer(self._anatomy)
        return Tissue(self._anatomy, self._frame, self.scenario.relief, self.scenario.organs)

    @cached_property
    def surface_m(self) -> Array:
        """(N, 3) points all over the site, in the body's frame."""
        return np.vstack([part.surface(_SURFACE_STEP_M) for part in self.site.parts])

    def tool_setpoints(self, time_s: float) -> Array:
        """The instruments' joints, in the order of `tool_joints`."""
        setpoints = []
        for index, (tool, motion) in enumerate(zip(self.instruments, self.motions, strict=True)):
            right, down, withdrawn = motion.at(time_s, self.scenario.stroke_at(index, time_s))
            if index == 0 and self.scenario.withdrawal:
                withdrawn += self.scenario.withdrawal.at(time_s, self.seed)
            place = self.site.point(right, down, _ABOVE_TISSUE_MM)
            setpoints += tool.joints(place, withdrawn / 1000)
        return np.array(setpoints)

    def develop(self, render: Pixels, time_s: float) -> Pixels:
        """The scope's picture of a render, with the smoke of that time."""
        return self.optics.develop(render, self.scenario.smoke_at(time_s), time_s)

    def first_setpoints(self) -> Array:
        """Those of time zero, in the order of `joint_names`."""
        return np.append(self.start, self.tool_setpoints(0.0))

    def to_servos(self, setpoints: Array) -> Array:
        """From the order of `joint_names` to that of `arm_servos`, then `tool_joints`."""
        count = len(self.start)
        return np.append(self.robot.in_chain(setpoints[:count]), setpoints[count:])

    def arm_urdf(self) -> ElementTree.Element:
        """The arm with servos, and with a link named `surgatt_camera` on its last one."""
        root = dressed(self.robot, DAMPING)
        parent = root.findall("link")[-1].get("name")
        camera = self.robot.tip_offset * self.mount
        root.extend(ElementTree.fromstring(self.fill("camera.urdf", parent=parent, camera=camera)))
        return root

    def write_meshes(self, folder: Path) -> None:
        """Write the files that the templates refer to."""
        for part in [*self._props(), *(part for tool in self.instruments for part in tool.parts)]:
            part.write(folder)

    def fill(self, template: str, **values: Any) -> str:
        """One of `worlds/`, filled in with this scene."""
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(share() / "worlds"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters["numbers"] = lambda numbers: " ".join(f"{n:.9g}" for n in numbers)
        templates.filters["rpy"] = lambda pose: pin.rpy.matrixToRpy(pose.rotation)
        return templates.get_template(f"{template}.jinja").render(
            scene=self,
            props=self._props(),
            tool_joints=instruments.JOINTS,
            outside=self._outside_view(),
            floor_m=min(0.0, self.trocar[2] - 0.4),
            sizes={"scope": optics.SIZE, "outside": OUTSIDE_SIZE},
            periods_s={"scope": FRAME_S, "outside": OUTSIDE_FRAME_S},
            field_of_view_rad=math.radians(FIELD_OF_VIEW_DEG),
            outside_field_of_view_rad=_OUTSIDE_FIELD_OF_VIEW_RAD,
            focal_px=optics.FOCAL_PX,
            step_s=STEP_S,
            damping=DAMPING,
            stiffness=STIFFNESS,
            **values,
        )

    def _props(self) -> list[Part]:
        """What stands still, in the body's frame."""
        sleeve = [(0, -26, 15), (0, -14, 15), (0, -9, 9), (0, 10, 8)]
        return [
            *self.site.parts,
            Part("trocar", tube(sleeve) @ self._to_site, (0.1, 0.55, 0.75, 1)),
        ]

    def _outside_view(self) -> pin.SE3:
        """An optical frame that sees the arm from its side, and into the cavity."""
        right, _, shaft = self.body.rotation.T
        middle = self.trocar - 0.13 * shaft
        forward = unit(right * 0.8 + shaft * 0.55)
        sideways = unit(np.cross(forward, (0, 0, 1)))
        axes = np.column_stack([sideways, np.cross(forward, sideways), forward])
        return pin.SE3(axes, middle - 0.7 * forward)


def _shifted(robot: Robot, offset: Array) -> Array:
    """The joints nearest to home that move the scope by `offset`, and do not turn it."""
    home, joints = robot.tip(robot.home), robot.home
    for _ in range(10 * offset.any()):
        tip = robot.tip(joints)
        move = (home.position + offset - tip.position) @ tip.rotation
        error = np.append(move, pin.log3(tip.rotation.T @ home.rotation))
        joints = joints + np.linalg.pinv(robot.jacobian(joints)) @ error
    return joints
