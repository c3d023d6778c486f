std_msgs/Header header
yolo_msgs/Detection[] detections
