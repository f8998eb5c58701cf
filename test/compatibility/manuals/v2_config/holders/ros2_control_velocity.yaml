# ros2_control's forward velocity controller. It keeps its last command for ever, so if the holder
# dies the arm does not stop. The holder starts only once you add allow_unguarded_velocity: true.
/**/holder:
  ros__parameters:
    output: velocity
    output_topic: /forward_velocity_controller/commands
