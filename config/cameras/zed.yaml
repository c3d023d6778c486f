# zed-ros2-wrapper 5.1 or later. The launch files adapt the names to an older one that is installed.
/**:
  ros__parameters:
    topics.image: zed/zed_node/rgb/color/rect/image
    topics.depth: zed/zed_node/depth/depth_registered
