# A KUKA LBR under lbr_fri_ros2_stack, with its forward position controller.
/**/planner:
  ros__parameters:
    robot: lbr_med7
    joint_states_topic: /lbr/joint_states
/**/holder:
  ros__parameters:
    robot: lbr_med7
    joint_states_topic: /lbr/joint_states
    output: position
    output_topic: /lbr/forward_position_controller/commands
