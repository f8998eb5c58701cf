"""Steps a Gazebo server for `GazeboEngine`. It runs in Gazebo's Python, without this package."""

import os
import queue
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

import gz.math8  # noqa: F401  # Without it, a pose cannot be returned to Python.
from gz.msgs11.double_pb2 import Double
from gz.msgs11.image_pb2 import Image
from gz.sim9 import Joint, Link, Model, TestFixture, World, world_entity
from gz.transport14 import Node

_TIMEOUT_S = 120.0
_SETTLING_PERIODS = 6  # The joints start at zero, and go to their first setpoints.


class Server:
    """A Gazebo world that steps only when told to."""

    def __init__(
        self,
        world: str,
        arm_joints: list[str],
        tool_joints: list[str],
        tools: list[str],
        period: int,
    ) -> None:
        """`period` is a number of steps after which both cameras have just taken a picture."""
        self._arm_joints, self._tools = arm_joints, tools
        self._joints: list[Any] = []
        self._links: list[Any] = []
        self._state: Any = None
        self._time_s = 0.0
        self._node = node = Node()
        self._images: dict[str, queue.Queue[Any]] = {
            "scope": queue.Queue(),
            "outside": queue.Queue(),
        }
        for name, images in self._images.items():
            node.subscribe(Image, f"/surgatt/{name}/image", images.put)
        self._fixture = TestFixture(world)
        self._fixture.on_pre_update(self._find_parts)
        self._fixture.on_post_update(self._read_state)
        self._fixture.finalize()
        self._server = self._fixture.server()
        names = arm_joints + tool_joints
        self._setpoints = [node.advertise(f"/surgatt/joints/{name}", Double) for name in names]
        self._delivered: queue.Queue[Any] = queue.Queue()
        node.subscribe(Double, "/surgatt/delivered", self._delivered.put)
        self._marker = node.advertise("/surgatt/delivered", Double)
        self._server.run(True, period * _SETTLING_PERIODS, False)
        if self._state is None:
            raise RuntimeError("It could not load the world.")
        deadline = time.monotonic() + _TIMEOUT_S
        while any(images.empty() for images in self._images.values()):
            if time.monotonic() > deadline:
                raise TimeoutError("Its cameras gave no picture. It renders through EGL.")
            self._server.run(True, period, False)

    def advance(self, setpoints: list[float], steps: int) -> Any:
        """Step, and return the arm's joints, the camera's pose and the instruments' tips."""
        for publisher, value in zip(self._setpoints, setpoints, strict=True):
            publisher.publish(Double(data=value))
        # One thread delivers a process's messages in order, so the controllers now have theirs.
        self._marker.publish(Double())
        self._delivered.get(timeout=_TIMEOUT_S)
        if steps:
            self._server.run(True, steps, False)
        for images in self._images.values():  # Drop those that nobody asked for.
            while images.qsize() > 2:
                images.get()
        return self._state

    def image(self, camera: str) -> tuple[int, int, bytes]:
        """The height, width and RGB bytes of that camera's picture of this moment."""
        while True:
            image = self._images[camera].get(timeout=_TIMEOUT_S)
            if image.header.stamp.sec + image.header.stamp.nsec / 1e9 > self._time_s - 1e-4:
                return image.height, image.width, image.data

    def _find_parts(self, _: Any, ecm: Any) -> None:
        if self._joints:
            return
        world = World(world_entity(ecm))
        arm, *tools = (Model(world.model_by_name(ecm, name)) for name in ["arm", *self._tools])
        self._joints = [Joint(arm.joint_by_name(ecm, name)) for name in self._arm_joints]
        self._links = [Link(arm.link_by_name(ecm, "surgatt_camera"))]
        self._links += [Link(tool.link_by_name(ecm, "roll")) for tool in tools]

    def _read_state(self, info: Any, ecm: Any) -> None:
        self._time_s = info.sim_time.total_seconds()
        poses = [link.world_pose(ecm) for link in self._links]
        camera, *tips = ([pose.x(), pose.y(), pose.z()] for pose in poses)
        turn = poses[0].rot()
        joints = [(joint.position(ecm) or [0.0])[0] for joint in self._joints]
        self._state = joints, [*camera, turn.x(), turn.y(), turn.z(), turn.w()], tips


def _end_with(parent: int) -> None:
    """A closed pipe would go unnoticed while Gazebo is busy."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def main() -> None:
    """Answer the requests on the pipe whose descriptor is the first argument."""
    pipe = Connection(int(sys.argv[1]))
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    try:
        server = Server(*pipe.recv())
        pipe.send(None)
        while True:
            method, *arguments = pipe.recv()
            pipe.send(getattr(server, method)(*arguments))
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(0)  # Gazebo's own shutdown may abort or hang.


if __name__ == "__main__":
    main()
