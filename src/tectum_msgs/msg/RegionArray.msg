# The regions of one frame, the most salient first.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Region[] regions
bool confined  # Whether a workspace or an exclusion holds, so that a category counts only on a region.
