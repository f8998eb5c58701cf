# ros2_control's forward position controller. List its `joints` in the robot file's order, or
# give their order in output_joints.
/**/holder:
  ros__parameters:
    output: position
    output_topic: /forward_position_controller/commands
