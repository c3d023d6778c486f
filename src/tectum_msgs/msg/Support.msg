# A level surface that things stand on. A point p lies normal . p + offset above it.
# Written by `make generate`; change the code, not this file.

geometry_msgs/Vector3 normal
float64 offset
