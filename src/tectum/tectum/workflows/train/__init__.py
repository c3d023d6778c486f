"""Training a detector from a recording: by labels, by another teacher, or by itself."""
