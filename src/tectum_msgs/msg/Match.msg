# A taught object that a thing is recognised as.
# Written by `make generate`; change the code, not this file.

string label
float64 score  # A probability.
