"""What the launch files are made of. It needs none of the library's dependencies."""
