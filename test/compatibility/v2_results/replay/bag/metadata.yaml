rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 846324616
  files:
  - duration:
      nanoseconds: 846324616
    message_count: 171
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 1798715690055638809
  message_count: 171
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1798715690055638809
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 3
    topic_metadata:
      name: /attention/target
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/FovTarget
      type_description_hash: 
        RIHS01_cd72bd491cde64c2f9dd30f9b34e6eaf849a5c3c5c526f35f6511470f83e1c64
  - message_count: 3
    topic_metadata:
      name: /attention/instruments
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/Instruments
      type_description_hash: 
        RIHS01_b8ef383793fc1488b98319e2b3fb9000686034d53483f0b5fe40f44cb876084a
  - message_count: 3
    topic_metadata:
      name: /attention/heatmap
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 1
    topic_metadata:
      name: /intent/primary
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/PrimaryIntention
      type_description_hash: 
        RIHS01_aeafa7f87b563f0b71be7663c32f07fba9cbe17f836ee057dda41f76c2c742ba
  - message_count: 1
    topic_metadata:
      name: /intent/probabilities
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/IntentProbabilities
      type_description_hash: 
        RIHS01_9254c002a1be519d4cffb567cf3e9333c9cee86c9528e94ee6cbdbe9678900ee
  - message_count: 43
    topic_metadata:
      name: /holder/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/HolderCommand
      type_description_hash: 
        RIHS01_1a4aab261088e59a61b774faa735dbc89737a834c061703dceef0466a0463311
  - message_count: 15
    topic_metadata:
      name: /planner/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/PlannerStatus
      type_description_hash: 
        RIHS01_f49569263d11049b77ad19e5877bd0a4ef5a5523a87e191ec2993ae75c2e7b04
  - message_count: 15
    topic_metadata:
      name: /holder/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgatt_ros/msg/HolderStatus
      type_description_hash: 
        RIHS01_9480b234dbb3ab856534a6809d75a53004559370d4749441a5f3b9abb087e93a
  - message_count: 5
    topic_metadata:
      name: /diagnostics
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticArray
      type_description_hash: 
        RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
  - message_count: 42
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 17
    topic_metadata:
      name: /planner/enable
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: 
        RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 7
    topic_metadata:
      name: /image/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 5
    topic_metadata:
      name: /run/parameters
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 7
    topic_metadata:
      name: /replay/frame
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/TimeReference
      type_description_hash: 
        RIHS01_dd66e84cf40bbb5d5a40472e6ecf2675a031334d4c426abdb2ad41801a8efc99
  - message_count: 4
    topic_metadata:
      name: /virtual_arm/commands
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
      type_description_hash: 
        RIHS01_1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f
  version: 8
