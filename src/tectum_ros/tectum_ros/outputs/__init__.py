"""What a node gives out."""
