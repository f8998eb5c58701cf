<?xml version="1.0"?>
<!-- dVRK Classic ECM, from its modified DH table; the base frame is at the remote centre.
     The mount's 45 degree tilt, speeds, shapes, masses and efforts are nominal. -->
<robot name="ecm">
  <link name="ecm_mount"/>
  <joint name="mount" type="fixed">
    <parent link="ecm_mount"/>
    <child link="ecm_base"/>
    <origin xyz="0 0 0" rpy="-0.7853981634 0 0"/>
  </joint>
  <link name="ecm_base">
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="yaw" type="revolute">
    <parent link="ecm_base"/>
    <child link="ecm_yaw"/>
    <origin xyz="0 0 0" rpy="1.5707963268 -1.5707963268 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.5708" upper="1.5708" velocity="1" effort="200"/>
  </joint>
  <link name="ecm_yaw">
    <inertial>
      <mass value="1.0"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="pitch" type="revolute">
    <parent link="ecm_yaw"/>
    <child link="ecm_pitch"/>
    <origin xyz="0 0 0" rpy="-1.5707963268 -1.5707963268 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.76794" upper="1.1344" velocity="1" effort="200"/>
  </joint>
  <link name="ecm_pitch">
    <inertial>
      <mass value="1.0"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="insertion" type="prismatic">
    <parent link="ecm_pitch"/>
    <child link="ecm_insertion"/>
    <origin xyz="0 0.3822 0" rpy="1.5707963268 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="0" upper="0.255" velocity="0.1" effort="200"/>
  </joint>
  <link name="ecm_insertion">
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.05 0.05 0.1"/></geometry>
    </visual>
    <inertial>
      <mass value="1.0"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="roll" type="revolute">
    <parent link="ecm_insertion"/>
    <child link="ecm_roll"/>
    <origin xyz="0 0 0.3829" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.552" upper="1.552" velocity="1" effort="200"/>
  </joint>
  <link name="ecm_roll">
    <visual>
      <origin xyz="0 0 -0.19145"/>
      <geometry><cylinder radius="0.005" length="0.3829"/></geometry>
    </visual>
    <inertial>
      <mass value="1.0"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <!-- The dVRK's tool frame is a quarter turn from the last DH frame and has y up. This has y down. -->
  <joint name="tip" type="fixed">
    <parent link="ecm_roll"/>
    <child link="scope_tip"/>
    <origin xyz="0 0 0" rpy="0 0 1.5707963268"/>
  </joint>
  <link name="scope_tip"/>
</robot>
