# All signals at one instant.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Reading[] readings
