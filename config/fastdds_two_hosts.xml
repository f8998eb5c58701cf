<?xml version="1.0" encoding="UTF-8"?>
<!-- Two computers: shared memory for the frames inside each, and UDP for the small messages between
     them. Give it to every node on both, the camera's driver too. docs/arms.md has the steps. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
      <!-- A dead link must drop messages, and not stall the control loop that sends them. -->
      <non_blocking_send>true</non_blocking_send>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="surgatt_two_hosts" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- A killed planner or pedal counts as a second one until its lease ends: 20 s by default. -->
      <builtin>
        <discovery_config>
          <leaseDuration><sec>5</sec></leaseDuration>
          <!-- A program that starts may be found only by the next announcement. If it is a second
               old by then, the first message to it can block a control loop for 333 ms
               (Fast DDS issue 6535). -->
          <leaseAnnouncement><sec>0</sec><nanosec>200000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
