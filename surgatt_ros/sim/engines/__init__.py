"""The simulators that move and render the scene."""
