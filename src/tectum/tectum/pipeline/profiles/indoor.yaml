# Things on tables and floors, within a few metres. The stages' own defaults are made for this.
associator:
  locality: 2.0  # size and distance follow one law throughout
