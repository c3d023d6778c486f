int32 id
yolo_msgs/Point2D point
float64 score
