"""The calibration rig, under its node's name: `python -m surgatt_ros.nodes.bench`."""

from surgatt_ros.nodes.virtual.calibration_rig import main

if __name__ == "__main__":
    main()
