yolo_msgs/KeyPoint2D[] data
