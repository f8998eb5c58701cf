uint8 DISABLED=0
uint8 HOLD=1
uint8 TRACKING=2
uint8 JOG=3
uint8 FAULT=4

std_msgs/Header header

uint8 state
uint16 reason_code       # See docs/reference.md.
string reason

float32 rcm_error_m      # From the trocar to the shaft, at the measured joints.
float32 insertion_m      # From the trocar to the tip.
float32 image_error      # From the target to the centre of the scope's circle, in image widths.
float32 horizon_error_rad
float32 pivot_rad        # From the axis of the pivot cone to the shaft.

# For drawing, in the base frame.
geometry_msgs/Point trocar
geometry_msgs/Pose camera  # The optical frame.
bool has_target
geometry_msgs/Point target
