# realsense-ros, started with align_depth.enable:=true.
/**:
  ros__parameters:
    topics.image: camera/camera/color/image_raw
    topics.depth: camera/camera/aligned_depth_to_color/image_raw
