# The upright box round a visible surface, in the camera's frame.
# Written by `make generate`; change the code, not this file.

geometry_msgs/Point position
geometry_msgs/Vector3 size  # Along its own axes: x is its long side and z is up.
geometry_msgs/Quaternion orientation
float64[9] covariance  # Of the position, 3 x 3 by rows.
float64 distance  # Median depth (optical z) of the surface.
string source  # stereo, depth or lidar; or support, for a thing without readings that stands on one.
Tensor[<=1] points  # Up to 1,000 points (n, 3) of the surface.
