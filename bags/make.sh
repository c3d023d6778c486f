#!/bin/sh
# Simulate the example bags again. They are small and noiseless so that they stay under 2 MB in all.
set -e
cd "$(dirname "$0")"
rm -rf table street
tectum simulate table table --frames 40 --scale 0.5 --noise 0 --compressed
tectum simulate street street --frames 20 --scale 0.67 --noise 0 --compressed

# A poor detector for the street, as frame, left, top, right, bottom and score.
python - <<'PYTHON'
import numpy as np
import tectum

random, truth = np.random.default_rng(0), tectum.open_source("street").annotations()
rows = [
    (frame, *(x.object.box + random.normal(0, 1.5, 4)), random.uniform(0.3, 1))
    for frame, boxes in truth.items()
    for x in boxes
    if random.random() < 0.8
]
np.savetxt("street-cars.txt", rows, "%.4g", ",")
PYTHON
