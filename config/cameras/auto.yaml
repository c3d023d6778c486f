# Finds the streams on the graph, by the rule that bags use.
/**:
  ros__parameters:
    topics.image: ""
