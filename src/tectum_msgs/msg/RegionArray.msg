# The regions of one frame, the most salient first.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Region[] regions
