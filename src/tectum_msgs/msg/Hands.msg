# The hand in the volume of interest, if there is one.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Zone volume
Hand[] hands  # One for each sensor that sees it.
string posture  # A taught one or unknown; empty without a hand.
float64 score
HandEvent[<=1] event
