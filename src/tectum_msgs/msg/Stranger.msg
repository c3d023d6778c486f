# An unknown object that has been met several times. The Teach action can name it by its id.
# Written by `make generate`; change the code, not this file.

int64 id
int64 visits
sensor_msgs/Image picture
