# Where a TF frame is at an image's stamp.
# Written by `make generate`; change the code, not this file.

string name
geometry_msgs/Transform from_camera
