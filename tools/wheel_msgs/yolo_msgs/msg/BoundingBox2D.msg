yolo_msgs/Pose2D center
yolo_msgs/Vector2 size
