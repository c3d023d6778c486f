cmake_minimum_required(VERSION 3.16)
project(tectum_bringup NONE)

find_package(ament_cmake REQUIRED)

install(
  DIRECTORY ../../bags ../../config ../../launch
  DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
)

ament_package()
