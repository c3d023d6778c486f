# Where a track should be seen, and how sure of it the detector has been.
# Written by `make generate`; change the code, not this file.

string label
float64[4] box
float64[4] drift  # Pixels a second of each edge.
float64 logit  # The mean log-odds of its latest sightings, without any context.
float64 presence  # The share of the latest moments in which it was seen.
float64 seconds_left  # After which it is expected no more, unless the detector itself sees it again.
bool seen  # Whether the last frame showed it.
