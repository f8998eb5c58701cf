"""Our reading of four arms' drivers, without ROS. None has been held against a real arm."""
