int32 height
int32 width
yolo_msgs/Point2D[] data
