# Where a frame draws attention.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
sensor_msgs/Image map  # From 0 to 1, over the whole image at a reduced size.
Tensor[<=1] points  # Points of interest (n, 2) as column and row of the full image, in the order visited.
