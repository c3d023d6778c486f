# For `tectum run --config` and `config:=`. All settings are in docs/reference.md.
profile: indoor

saliency:
  max_regions: 8
  max_distance: 2.0

# A second associator beside the usual one: the plain Hebbian read-out, from class and size alone.
hebbian:
  stage: associator
  inputs: [class, size]
  readout: hebbian
  also_predict: [class, size]
