# The tracks of one frame.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Track[] tracks
