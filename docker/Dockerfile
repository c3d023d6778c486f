FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /tectum
COPY . .

# The ROS archive keeps one version of each package, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths src --ignore-src --skip-keys rviz2 \
    && rm -rf /var/lib/apt/lists/*

# hadolint ignore=SC1091
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir . "numpy<2" \
    && /opt/venv/bin/pip uninstall -y tectum \
    && source /opt/ros/jazzy/setup.bash \
    && /opt/venv/bin/python -m colcon build --cmake-args -DBUILD_TESTING=OFF

ENV ROS_HOME=/data
ENTRYPOINT ["/bin/bash", "-c", "source /tectum/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "tectum_bringup", "perception.launch.py"]
