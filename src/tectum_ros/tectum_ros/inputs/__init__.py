"""What a node takes in."""
