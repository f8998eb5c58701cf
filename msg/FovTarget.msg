# Where the surgeon is working, for one frame.
# Positions and sizes are fractions of the whole image, from its top left.

std_msgs/Header header  # That of the image.

bool valid              # Whether this may steer. If not, the positions are still the best guess.
string reason           # Empty when valid.
bool frame_repeated     # The image had the same pixels as the one before.

float32 x               # The heatmap's centroid.
float32 y

float32 box_x           # The refined box, by its centre.
float32 box_y
float32 box_width
float32 box_height
float32 confidence      # The chance that the box is on a working instrument.

float32 content_x       # The scope's circle. Without one, the image's centre and half its sides.
float32 content_y
float32 content_radius_x
float32 content_radius_y

uint32 image_width      # In pixels.
uint32 image_height

float32 processing_time_s  # From taking the image to publishing this.
