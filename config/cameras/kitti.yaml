# A bag from kitti2bag.
/**:
  ros__parameters:
    profile: road
    topics.image: /kitti/camera_color_left/image_raw
