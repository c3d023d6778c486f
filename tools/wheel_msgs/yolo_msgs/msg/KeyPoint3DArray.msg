yolo_msgs/KeyPoint3D[] data
string frame_id
