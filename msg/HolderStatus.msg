uint8 IDLE=0     # Sends the arm nothing.
uint8 ACTIVE=1
uint8 BRAKING=2  # A command is late.
uint8 FAULT=3    # Latched until the next pedal press.

std_msgs/Header header

uint8 state
uint16 reason_code       # See docs/reference.md.
string reason

string planner_id        # The command stream that the state refers to.
uint32 activation

float32 command_age_s    # Negative before the first command.
float32 following_error_m
