# A detector's box.
# Written by `make generate`; change the code, not this file.

float64[4] box
Category category
sensor_msgs/Image mask
Box3D[<=1] box3d
