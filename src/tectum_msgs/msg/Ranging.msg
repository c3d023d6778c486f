# What a frame has to measure depth with. It travels apart, as only one stage needs it.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
sensor_msgs/Image right  # The other image of a stereo pair.
sensor_msgs/Image depth  # A depth camera's metres along optical z.
Tensor[<=1] points  # Laser points (n, 3).
sensor_msgs/Image second  # Another depth sensor's metres, for hands.
Camera[<=1] second_camera
