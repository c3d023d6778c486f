# One instant of the camera, rectified. An image that is absent has no pixels.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
sensor_msgs/Image image
Camera[<=1] camera  # Absent while the camera is uncalibrated.
geometry_msgs/Transform[<=1] pose  # From the camera to a frame that stands still.
string target_frame  # The frame in which 3D results are wanted.
geometry_msgs/Transform[<=1] to_target
Link[] links  # The frames that stages have asked for, as far as TF knows them.
bool follows  # False when this frame does not continue the last: a still, or a jump back in time.
string pose_frame  # The frame that `pose` leads to.
