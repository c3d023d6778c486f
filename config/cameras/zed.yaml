# zed-ros2-wrapper 5.1 or later; camera:=auto finds the topics of older ones.
/**:
  ros__parameters:
    topics.image: zed/zed_node/rgb/color/rect/image
    topics.depth: zed/zed_node/depth/depth_registered
