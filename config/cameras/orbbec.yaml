# OrbbecSDK_ROS2.
/**:
  ros__parameters:
    topics.image: camera/color/image_raw
    topics.depth: camera/depth/image_raw
