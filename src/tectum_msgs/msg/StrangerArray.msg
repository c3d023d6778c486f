# The unknown objects that keep coming back, the most frequent first.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Stranger[] strangers
