# The dVRK's ECM, through CRTK.
/**/planner:
  ros__parameters:
    robot: ecm
    joint_states_topic: /ECM/measured_js
/**/holder:
  ros__parameters:
    robot: ecm
    joint_states_topic: /ECM/measured_js
    output: servo_jp
    output_topic: /ECM/servo_jp
    seed_topic: /ECM/setpoint_js
