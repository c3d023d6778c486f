# A box along the axes of a TF frame.
# Written by `make generate`; change the code, not this file.

string frame
geometry_msgs/Point centre
geometry_msgs/Vector3 size
