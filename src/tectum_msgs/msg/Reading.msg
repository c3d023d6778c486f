# The numbers of one signal. There are none if it is silent or stale.
# Written by `make generate`; change the code, not this file.

Signal signal
float64[] values
