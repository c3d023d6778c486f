"""What a program's exit status tells whoever would start it again."""

BAD_INPUT = 1
"""It could not start, and would fail in the same way again."""
CRASHED = 70
"""It failed while running. The number is EX_SOFTWARE of sysexits.h."""
