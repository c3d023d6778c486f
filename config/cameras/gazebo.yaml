# The rgbd_camera of ros_gz. Give the sensor an optical frame.
/**:
  ros__parameters:
    topics.image: rgbd_camera/image
    topics.depth: rgbd_camera/depth_image
