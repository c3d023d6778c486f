cmake_minimum_required(VERSION 3.16)
project(tectum_bringup NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(${PROJECT_NAME})

install(
  DIRECTORY ../../bags ../../config ../../launch
  DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
)

if(BUILD_TESTING)
  find_package(launch_testing_ament_cmake REQUIRED)
  # A first start compiles the inner loops.
  add_launch_test(../../tests/bringup/launch_files.py TARGET launch_files TIMEOUT 400)
endif()

ament_package()
