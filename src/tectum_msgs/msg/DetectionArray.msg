# The detections in one frame.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Detection[] detections
