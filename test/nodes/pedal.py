"""A foot pedal as a process. It starts pressed; SIGUSR1 releases it, and SIGUSR2 presses it."""

import signal

from std_msgs.msg import Bool

from surgatt_ros.nodes.common.base import RELIABLE, BaseNode, run


class Pedal(BaseNode):
    def __init__(self):
        super().__init__("pedal")
        self.pressed = True
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "pressed", False))
        signal.signal(signal.SIGUSR2, lambda *_: setattr(self, "pressed", True))
        publisher = self.create_publisher(Bool, "planner/enable", RELIABLE)
        self.every(0.05, lambda: publisher.publish(Bool(data=self.pressed)))


if __name__ == "__main__":
    run(Pedal)
