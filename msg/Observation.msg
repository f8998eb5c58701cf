# All that perception found in one frame. It is what the planner steers by.
# Positions and sizes are fractions of the whole image, from its top left.

std_msgs/Header header    # That of the image.

FovTarget target          # Where the surgeon is working, and whether the view is usable.

Instrument[] instruments  # Every instrument in view.
string[] types            # The type of each, such as hook or unknown. It may be left empty.
uint32 attended_id        # The one that has the attention, or 0 if none has.

float64 background_x      # How far the background has gone past the image's centre, summed over
float64 background_y      # an unbroken run of frames, so that a reader may miss some of them.
uint32 background_run     # That run's number, from 1. It is 0 if the background was not followed.

uint32[] landmark_ids     # Points of the background. Each keeps its id while it is followed, so the
float32[] landmark_x      # scope's motion gives its depth. They may be left empty, and the planner
float32[] landmark_y      # then knows nothing of the tissue. It reads the first 200.
