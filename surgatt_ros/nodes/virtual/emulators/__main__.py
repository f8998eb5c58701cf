from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.virtual.emulators.arm import EmulatorNode

if __name__ == "__main__":
    run(EmulatorNode)
