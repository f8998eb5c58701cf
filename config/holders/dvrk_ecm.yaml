# The dVRK's ECM, through CRTK. For an Si set robot to ecm_si, and up to dVRK 2.2 to ecm_dvrk22.
/**/planner:
  ros__parameters:
    robot: ecm
    joint_states_topic: /ECM/measured_js
/**/joy_adapter:
  ros__parameters:
    pedal_heartbeat_topic: /ECM/measured_js  # For a pedal_topic of the dVRK's: see docs/arms.md.
/**/holder:
  ros__parameters:
    robot: ecm
    joint_states_topic: /ECM/measured_js
    output: servo_jp
    output_topic: /ECM/servo_jp
    seed_topic: /ECM/setpoint_js
    arm_state:
      state:
        topic: /ECM/operating_state
        type: crtk_msgs/msg/OperatingState
        field: state
        latched: true
        ready: [ENABLED]
        protective_stop: [FAULT]
      homed:
        topic: /ECM/operating_state
        type: crtk_msgs/msg/OperatingState
        field: is_homed
        latched: true
        ready: [true]
      clutch:
        topic: /ECM/arm_clutch
        type: sensor_msgs/msg/Joy
        field: buttons[0]
        latched: true
        guided: [1]
      old_clutch:  # Its name up to dVRK 2.3.
        topic: /ECM/manip_clutch
        type: sensor_msgs/msg/Joy
        field: buttons[0]
        latched: true
        guided: [1]
