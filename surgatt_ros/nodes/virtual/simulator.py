"""The emulator with a simulated world: its arm, its camera, its surgeon and its clock."""

import time
from contextlib import ExitStack

from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from surgatt_ros.control.loop import FIRST_STAMP_S, PERIOD_S, VirtualPedal
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE, run
from surgatt_ros.nodes.common.observations import ObservationPublisher
from surgatt_ros.nodes.virtual.camera import ScopeCamera
from surgatt_ros.nodes.virtual.emulator import Emulator
from surgatt_ros.nodes.virtual.surgeon import Surgeon
from surgatt_ros.sim.simulation import SimulatorSettings
from surgatt_ros.sim.world import Exposure, World

_MAX_LATE_S = 0.05  # A frame that would be later is skipped: it is the default joints_timeout_s.
_PEDAL_CYCLES = round(VirtualPedal.PERIOD_S / PERIOD_S)


class SimulatorNode(Emulator):
    """With use_sim_time it publishes `/clock`, and otherwise it keeps up with the wall clock."""

    def __init__(self, world: World | None = None) -> None:
        """Given a `world`, it moves only on `step`. Otherwise its parameters describe one."""
        super().__init__("simulator")
        has_pedal = True
        if world is None:
            settings = self.read_settings(SimulatorSettings)
            if settings.engine == "gazebo" and not self._simulated:
                raise SettingError(
                    "Parameter engine is gazebo, which needs use_sim_time to be true."
                )
            world, has_pedal = settings.world(), settings.pedal
            tick = self.step if self._simulated else self._catch_up
            self.create_timer(PERIOD_S, tick, clock=self._steady_clock)
        self.surgeon = Surgeon(self, lambda: world.time_s, world.scenario) if has_pedal else None
        self._open = ExitStack()
        self.world = self._open.enter_context(world)
        self.emulate(world.driver, keeps_time=False)
        self._camera = ScopeCamera(self)
        self._origin_ns = round(FIRST_STAMP_S * 1e9) if self._simulated else time.time_ns()
        if self._simulated:
            self._ticks = self.create_publisher(Clock, "/clock", RELIABLE)
        if world.gives_truth:
            self._observations = ObservationPublisher(self)

    def close(self) -> None:
        """Close the world."""
        self._open.close()

    def now_ns(self) -> int:
        """The stamp of the world's present."""
        return self._nanoseconds(self.world.time_s)

    def header(self, time_s: float, frame: str = "camera") -> Header:
        """For that time of the world."""
        return Header(stamp=Time(nanoseconds=self._nanoseconds(time_s)).to_msg(), frame_id=frame)

    def step(self, expose: bool = True) -> Exposure | None:
        """Advance one control cycle, and publish what is due in it."""
        world = self.world
        exposure = world.step(expose)
        header = self.header(world.time_s, "")
        if self._simulated:
            self._ticks.publish(Clock(clock=header.stamp))
        self.publish_joints(header, world.read_joints())
        if self.surgeon and world.cycles % _PEDAL_CYCLES == 0:
            self.surgeon.work(world.played_s, self.header(world.time_s))
        if exposure:
            header = self.header(exposure.time_s)
            self._camera.show(exposure.image, header)
            if exposure.truth:
                self._observations.publish(exposure.truth, header, world.size)
        return exposure

    def _nanoseconds(self, time_s: float) -> int:
        return self._origin_ns + round(time_s * 1e9)

    def _catch_up(self) -> None:
        """A slow computer loses frames, and not time."""
        late_s = (time.time_ns() - self.now_ns()) / 1e9
        if abs(late_s) > 1:  # The process was suspended, or the clock was set.
            self._origin_ns += round(late_s * 1e9)
            return
        for cycles_left in range(int(late_s / PERIOD_S), 0, -1):
            self.step(expose=cycles_left * PERIOD_S < _MAX_LATE_S)


def main() -> None:
    """Run the node."""
    run(SimulatorNode)


if __name__ == "__main__":
    main()
