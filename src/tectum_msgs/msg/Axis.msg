# What the place of a neuron in a map stands for.
# Written by `make generate`; change the code, not this file.

string kind  # linear, log, angle, classes, or sheet for a self-organised map.
float64 low  # Value of the first neuron of a linear or log axis.
float64 high
string[] labels  # Class of each neuron.
