# What the tracks of one frame expect.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Expectation[] expectations
