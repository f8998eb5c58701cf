# What the planner knows of the scene, in the base frame.

std_msgs/Header header

string order                  # follow_left, follow_right, follow_both or overview. Empty if none.
SceneInstrument[] instruments
float32[] tissue              # The x, y and z of each point of tissue that has been seen, in turn.

geometry_msgs/Vector3 pivot_axis  # Of the cone that the shaft stays in. Zero until it is known.
float32 max_pivot_rad             # Half of that cone's opening.
