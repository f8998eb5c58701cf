# A Universal Robot under ur_robot_driver, launched with
# initial_joint_controller:=forward_position_controller. For another arm than a UR5e, set robot.
/**/planner:
  ros__parameters:
    robot: ur5e
    joint_states_topic: /joint_states
/**/holder:
  ros__parameters:
    robot: ur5e
    joint_states_topic: /joint_states
    output: position
    output_topic: /forward_position_controller/commands
    arm_state:
      safety:
        topic: /io_and_status_controller/safety_mode
        type: ur_dashboard_msgs/msg/SafetyMode
        field: mode
        latched: true
        ready: [1, 2]
        protective_stop: [3, 5, 12, 13]
        emergency_stop: [6, 7]
      program:
        topic: /io_and_status_controller/robot_program_running
        type: std_msgs/msg/Bool
        field: data
        latched: true
        ready: [true]
      speed:  # The forward controller ignores it, so the joints would fall behind.
        topic: /speed_scaling_state_broadcaster/speed_scaling
        type: std_msgs/msg/Float64
        field: data
        full_speed: 99.0
      guiding:
        topic: /controller_manager/activity
        type: controller_manager_msgs/msg/ControllerManagerActivity
        field: controllers[name=freedrive_mode_controller].state.id
        latched: true
        guided: [3]
