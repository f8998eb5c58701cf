<?xml version="1.0"?>
<!-- KUKA LBR Med 7 with a 350 mm scope along the flange's axis. Shapes, masses and efforts are nominal. -->
<robot name="lbr_med7">
  <material name="paint"><color rgba="0.85 0.85 0.82 1"/></material>
  <material name="steel"><color rgba="0.6 0.62 0.66 1"/></material>
  <link name="lbr_link_0">
    <visual>
      <origin xyz="0 0 0.07375"/>
      <geometry><cylinder radius="0.075" length="0.1475"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A1" type="revolute">
    <parent link="lbr_link_0"/>
    <child link="lbr_link_1"/>
    <origin xyz="0 0 0.1475" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="1.710423" effort="200"/>
  </joint>
  <link name="lbr_link_1">
    <visual>
      <origin xyz="0 0 0.09625"/>
      <geometry><cylinder radius="0.07" length="0.1925"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A2" type="revolute">
    <parent link="lbr_link_1"/>
    <child link="lbr_link_2"/>
    <origin xyz="0 -0.0105 0.1925" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.094395" upper="2.094395" velocity="1.710423" effort="200"/>
  </joint>
  <link name="lbr_link_2">
    <visual>
      <origin xyz="0 0 0.10375"/>
      <geometry><cylinder radius="0.065" length="0.2075"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A3" type="revolute">
    <parent link="lbr_link_2"/>
    <child link="lbr_link_3"/>
    <origin xyz="0 0.0105 0.2075" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="1.745329" effort="200"/>
  </joint>
  <link name="lbr_link_3">
    <visual>
      <origin xyz="0 0 0.09625"/>
      <geometry><cylinder radius="0.06" length="0.1925"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A4" type="revolute">
    <parent link="lbr_link_3"/>
    <child link="lbr_link_4"/>
    <origin xyz="0 0.0105 0.1925" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.094395" upper="2.094395" velocity="2.268928" effort="200"/>
  </joint>
  <link name="lbr_link_4">
    <visual>
      <origin xyz="0 0 0.10375"/>
      <geometry><cylinder radius="0.055" length="0.2075"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A5" type="revolute">
    <parent link="lbr_link_4"/>
    <child link="lbr_link_5"/>
    <origin xyz="0 -0.0105 0.2075" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="2.443461" effort="200"/>
  </joint>
  <link name="lbr_link_5">
    <visual>
      <origin xyz="0 0 0.09625"/>
      <geometry><cylinder radius="0.05" length="0.1925"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A6" type="revolute">
    <parent link="lbr_link_5"/>
    <child link="lbr_link_6"/>
    <origin xyz="0 -0.0707 0.1925" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.094395" upper="2.094395" velocity="3.141593" effort="200"/>
  </joint>
  <link name="lbr_link_6">
    <visual>
      <origin xyz="0 0 0.0455"/>
      <geometry><cylinder radius="0.045" length="0.091"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lbr_A7" type="revolute">
    <parent link="lbr_link_6"/>
    <child link="lbr_link_7"/>
    <origin xyz="0 0.0707 0.091" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.054326" upper="3.054326" velocity="3.141593" effort="200"/>
  </joint>
  <link name="lbr_link_7">
    <visual>
      <origin xyz="0 0 0.0175"/>
      <geometry><cylinder radius="0.04" length="0.035"/></geometry>
      <material name="paint"/>
    </visual>
    <inertial>
      <mass value="2.0"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="flange" type="fixed">
    <parent link="lbr_link_7"/>
    <child link="scope"/>
    <origin xyz="0 0 0.035" rpy="0 0 0"/>
  </joint>
  <link name="scope">
    <visual>
      <origin xyz="0 0 0.175"/>
      <geometry><cylinder radius="0.005" length="0.35"/></geometry>
      <material name="steel"/>
    </visual>
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="tip" type="fixed">
    <parent link="scope"/>
    <child link="scope_tip"/>
    <origin xyz="0 0 0.35" rpy="0 0 -1.5707963268"/>
  </joint>
  <link name="scope_tip"/>
</robot>
