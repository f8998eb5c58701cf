# A Franka FR3 under franka_ros2, with the JointTrajectoryController of its MoveIt configuration.
/**/planner:
  ros__parameters:
    robot: fr3
    joint_states_topic: /franka/joint_states  # /joint_states comes at only 30 Hz.
/**/holder:
  ros__parameters:
    robot: fr3
    joint_states_topic: /franka/joint_states
    output: trajectory
    output_topic: /fr3_arm_controller/joint_trajectory
    seed_topic: /fr3_arm_controller/controller_state  # The arm sags from its setpoints.
    arm_state:
      mode:
        topic: /franka_robot_state_broadcaster/robot_state
        type: franka_msgs/msg/FrankaRobotState
        field: robot_mode
        ready: [1, 2]
        guided: [3]
        protective_stop: [4]
        emergency_stop: [5]
      guiding:
        topic: /controller_manager/activity
        type: controller_manager_msgs/msg/ControllerManagerActivity
        field: controllers[name=gravity_compensation_example_controller].state.id
        latched: true
        guided: [3]
