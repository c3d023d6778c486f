# A sign that was made, told once.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
string kind  # posture or gesture.
string label
float64 score
