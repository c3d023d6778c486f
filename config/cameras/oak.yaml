# depthai-ros, whose stereo/image_raw is depth.
/**:
  ros__parameters:
    topics.image: oak/rgb/image_raw
    topics.depth: oak/stereo/image_raw
