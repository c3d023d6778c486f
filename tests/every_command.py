"""Run each command once, with whichever Tectum is installed, in the current folder."""

import shlex
import sys

import tectum
from tectum.cli import app, main

COMMANDS = """
demo --hands --out demo
simulate table "ma table" --frames 6 --scale 0.5
info "ma table"
convert "ma table" copy --frames :2
run "ma table" --out run --memory a --remember --video run.mp4 --bag results
evaluate run "ma table"
models fetch --out weights
stages list
teach boîte "ma table" --memory a
recognize copy --memory a
train "ma table" --label can --kind hog --memory a --out training
memory list --memory a
memory views --out views --memory a
memory rename boîte box --memory a
memory merge a --memory b
memory undo --memory b
memory merge a --memory b
train "ma table" --label can --memory a
memory restore can --memory a
memory forget box --memory b
"""
lines = [shlex.split(line) for line in COMMANDS.strip().splitlines()]
names = {x.callback.__name__ for x in app.registered_commands}
assert {line[0] for line in lines} == names | {x.name for x in app.registered_groups}
for sys.argv[1:] in lines:
    try:
        main()
    except SystemExit as ending:
        assert not ending.code, (sys.argv, ending.code)
print(tectum.__file__)
