# One Float64 for each joint, on holder/joints/<joint>, for ros_gz_bridge to pass to Gazebo's
# JointPositionController.
/**/holder:
  ros__parameters:
    output: per_joint
    output_topic: holder/joints
