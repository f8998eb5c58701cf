<robot name="rod">
  <link name="base"/>
  <link name="yaw_link"/>
  <joint name="yaw" type="revolute">
    <parent link="base"/><child link="yaw_link"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <link name="pitch_link"/>
  <joint name="pitch" type="revolute">
    <parent link="yaw_link"/><child link="pitch_link"/><axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <link name="insertion_link"/>
  <joint name="insertion" type="prismatic">
    <parent link="pitch_link"/><child link="insertion_link"/><axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <link name="roll_link"/>
  <joint name="roll" type="revolute">
    <parent link="insertion_link"/><child link="roll_link"/><axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
</robot>
