# One instrument in one frame.
# Positions and sizes are fractions of the whole image, from its top left.

uint32 id             # From 1. It lasts while the instrument stays in view.

float32 box_x         # The working end (jaws, wrist or hook), by its centre.
float32 box_y
float32 box_width
float32 box_height
float32 confidence    # The chance that this is an instrument.

float32 tip_x         # Its very tip.
float32 tip_y

float32 shaft_x       # A unit vector in pixels, from the working end up the shaft. 0, 0 if unknown.
float32 shaft_y
float32 shaft_width   # Beside the working end, as a fraction of the image's width. 0 if unknown.

bool passive          # A grasper or a bag, as against a hook, clipper, scissors and their like.
bool moving           # It has lately moved against the background.
