# An array of any shape, by rows.

uint32[] shape
float32[] data
