# What the planner knows of the scene, in the base frame.

std_msgs/Header header

string order                  # follow_left, follow_right, follow_both or overview. Empty if none.
SceneInstrument[] instruments
float32[] tissue              # The x, y and z of each point of tissue that has been seen, in turn.
