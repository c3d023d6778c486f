# What context expects of a frame, before a detector has looked.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Camera lens  # The camera, or a nominal one if it is uncalibrated.
StaticPrior[] learnt
Expectation[] expectations
float64 strength  # Of the expectations.
bool late  # Whether they act after selection, and not before.
