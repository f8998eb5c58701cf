# A KUKA LBR under lbr_fri_ros2_stack 2.4 or later, launched with
# ctrl:=forward_position_controller model:=med7.
# Set open_loop: false in its lbr_system_config.yaml, or its joint states only echo the command.

/**/planner:
  ros__parameters:
    robot: lbr_med7
    joint_states_topic: /lbr/joint_states
    joint_lag_s: 0.055  # The driver's filter, joint_position_tau, alone takes 0.04 s.
/**/holder:
  ros__parameters:
    robot: lbr_med7
    joint_states_topic: /lbr/joint_states
    joint_lag_s: 0.055
    output: position
    output_topic: /lbr/forward_position_controller/commands
    arm_state:
      safety:
        topic: /lbr/lbr_state
        type: lbr_fri_idl/msg/LBRState
        field: safety_state
        emergency_stop: [1, 2, 3]  # It tells the stop's category, and not its cause.
      session:
        topic: /lbr/lbr_state
        type: lbr_fri_idl/msg/LBRState
        field: session_state
        ready: [4]
      admittance:
        topic: /lbr/controller_manager/activity
        type: controller_manager_msgs/msg/ControllerManagerActivity
        field: controllers[name=admittance_controller].state.id
        latched: true
        guided: [3]
      guiding:  # The driver's admittance demo.
        topic: /lbr/controller_manager/activity
        type: controller_manager_msgs/msg/ControllerManagerActivity
        field: controllers[name=lbr_joint_position_command_controller].state.id
        latched: true
        guided: [3]
