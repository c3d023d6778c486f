# The cells of all confidence maps that are not next to zero.
# Written by `make generate`; change the code, not this file.

std_msgs/Header header
Camera lens
Tensor boxes  # What each cell (n, 4) stands for.
Tensor before  # Its probability without the priors.
Tensor after
