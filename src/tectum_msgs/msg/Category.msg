# What a detector takes a thing for.
# Written by `make generate`; change the code, not this file.

string label
float64 score  # A probability.
float64 threshold  # The score from which it is reported.
float64 raw_score  # Without any context. Only a detector that has seen this very frame gives one.
string facing
