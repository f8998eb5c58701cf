# A classifier's output for one frame. Readers match the labels by name, in any order.

std_msgs/Header header

string[] labels
float32[] probabilities
