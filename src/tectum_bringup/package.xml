<?xml version="1.0"?>
<package format="3">
  <name>tectum_bringup</name>
  <version>0.1.0</version>
  <description>Tectum's launch files, settings and example bags.</description>
  <maintainer email="maintainers@tectum.invalid">Tectum maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>tectum_ros</exec_depend>
  <test_depend>launch_testing</test_depend>
  <test_depend>launch_testing_ament_cmake</test_depend>
  <test_depend>rclpy</test_depend>
  <test_depend>tectum_msgs</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
