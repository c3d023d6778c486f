# realsense-ros. Aligned depth is taken if there is any; other depth is registered here.
/**:
  ros__parameters:
    topics.image: camera/camera/color/image_raw
