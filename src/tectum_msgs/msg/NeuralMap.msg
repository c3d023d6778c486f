# Population codes of one quantity: activity's place is the value, its height the trust.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Axis axis
int64[] ids  # The object that each code describes.
Tensor activity  # Shape (len(ids), rows, columns). All zero says nothing.
float64[] values  # What each code on a linear or log axis reads as; NaN where it says nothing.
float64[] spreads  # Standard deviation of each predicted value.
string origin  # The camera that it comes from. What is learnt from the map is filed under this.
