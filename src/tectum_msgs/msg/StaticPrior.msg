# Where a class is usually found.
# Written by `make generate`; change the code, not this file.

string label
float64[] perspective  # A box's usual height is linear in its foot's row and column, and 1; over the focal length.
Tensor gains  # Log-odds to add, for each quantity and each neuron of its code.
