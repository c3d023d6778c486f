# usb_cam or v4l2_camera. Results are 2D until the camera is calibrated.
/**:
  ros__parameters:
    topics.image: image_raw
    topics.depth: none
    topics.cloud: none
