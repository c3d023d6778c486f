<?xml version="1.0"?>
<package format="3">
  <name>tectum</name>
  <version>0.1.0</version>
  <description>Perception that learns on the robot: the library and command line. Its Python dependencies stand in the workspace's pyproject.toml.</description>
  <maintainer email="maintainers@tectum.invalid">Tectum maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>python3-setuptools</buildtool_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
