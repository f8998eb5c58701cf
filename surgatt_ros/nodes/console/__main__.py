"""`python -m surgatt_ros.nodes.console`, as for every other node."""

from surgatt_ros.nodes.console.node import main

main()
