# A hand as one sensor sees it, in that sensor's pixels and optical frame.
# Written by `make generate`; change the code, not this file.

int64 sensor  # 0 or 1.
float64[4] box
geometry_msgs/Point position
sensor_msgs/Image depth_patch  # Metres behind its middle, on a grid of fixed pitch whatever its distance; NaN beside it.
