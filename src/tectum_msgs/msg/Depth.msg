# Measured depth and the lie of the land. All images share the grid of `camera`.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
string source  # stereo, depth or lidar; empty when nothing was measured.
Camera[<=1] camera
sensor_msgs/Image metres  # Along optical z; NaN where invalid.
sensor_msgs/Image confidence  # 0 is invalid, 1 is filled in from neighbours, and 2 to 255 are measured.
float64 error  # Standard deviation of a measurement at 1 m. It grows with the square of the distance.
Support[] supports  # The lowest first.
sensor_msgs/Image elevation  # Height over the support below; NaN where unknown.
sensor_msgs/Image free  # Non-zero on the lowest support, up to the first obstacle.
