#!/bin/sh
# Simulate the example bags again. They are small and noiseless so that they stay under 2 MB in all.
set -e
cd "$(dirname "$0")"
rm -rf table street
tectum simulate table table --frames 40 --scale 0.5 --noise 0 --compressed
tectum simulate street street --frames 20 --scale 0.67 --noise 0 --compressed
