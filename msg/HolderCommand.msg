# One control cycle's motion, and how to stop if no further command comes.

std_msgs/Header header   # When it was computed; the frame is the robot's base.

string planner_id        # Differs between planners, and between runs of one.
uint32 activation        # Counts the pedal presses that armed this planner; 0 if it keeps no count.
bool released            # The holder must send the arm nothing.

builtin_interfaces/Time source_stamp  # Of the newest image used; zero if none.

string[] joint_names
float64[] joint_velocities
geometry_msgs/Twist twist  # Of the scope tip, in the base frame.

# Velocities against the time since this command, down to rest and still on the trocar.
# They are linear between points, and in the order of joint_names.
trajectory_msgs/JointTrajectoryPoint[] braking
