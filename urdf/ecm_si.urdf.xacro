<?xml version="1.0"?>
<!-- The Si's ECM has the Classic's DH table, and is mounted at 70 degrees instead of 45. -->
<robot name="ecm_si" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="ecm_si_mount"/>
  <joint name="steeper" type="fixed">
    <parent link="ecm_si_mount"/>
    <child link="ecm_mount"/>
    <origin rpy="${radians(45 - 70)} 0 0"/>
  </joint>
  <xacro:include filename="ecm.urdf"/>
</robot>
