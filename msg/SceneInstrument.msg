# An instrument as the planner remembers it, in the base frame.

uint32 id                 # Its port's. It lasts out of view, and through an exchange.
string hand               # left, right, or empty while that is not known.
string type               # Such as hook, or unknown.
bool in_view
bool working              # It has the attention.

geometry_msgs/Point tip
float32 tip_error_m       # The standard deviation. It grows out of view.
bool has_port
geometry_msgs/Point port  # Where it enters the body. Its direction is surer than its distance.
