<?xml version="1.0" encoding="UTF-8"?>
<!-- Carries large images between processes on one machine. Both sides need it, and each process
     then takes 33 MB of /dev/shm. The launch files apply it unless you have set a profile.
     With ROS_LOCALHOST_ONLY=1, take fastdds_localhost.xml. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>8388608</maxMessageSize>
        <segment_size>33554432</segment_size>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
        <!-- Between machines. The kernel grants at most net.core.wmem_max and rmem_max. -->
        <sendBufferSize>10485760</sendBufferSize>
        <receiveBufferSize>10485760</receiveBufferSize>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="tectum" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
