# Where a few numbers are found: a field of a topic, perhaps as it was a while ago.
# Written by `make generate`; change the code, not this file.

string topic
string field  # Such as `linear.x`, `position`, `position[2]` or, in a JointState, `position[elbow]`.
float64 delay
float64 max_age  # Seconds for which the topic's last message stands.
