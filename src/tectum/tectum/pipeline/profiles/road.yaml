# Vehicles and people on a road, seen from a camera that keeps its height.
depth:
  nearest: 3.1
  supports: 1
  flatness: 0.08
  reach: 30.0
  max_pitch: 55.0
saliency:
  max_regions: 15
  creases: false
  clearance: 0.25
  gap: 0.1
  upright: 0.2
  min_height: 0.9
  max_height: 4.3
  max_width: 8.0
  max_distance: 45.0
  near: 8.0
tracker:
  patience: 1.5
  acceleration: 4.0
encoder:
  quantities: [class, size, aspect, row, column, distance]
associator:
  inputs: [class, size, aspect, row, column]
  locality: 1.0
