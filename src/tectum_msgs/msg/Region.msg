# A part of the image that stands out as one thing.
# Written by `make generate`; change the code, not this file.

float64[4] box
sensor_msgs/Image mask  # Non-zero on the thing; stretch it over the box.
float64 saliency  # From 0 to 1. It ranks regions, and is no probability.
Box3D[<=1] box3d
int64 support  # The number of the support that it stands on; -1 if its foot is not seen on any.
