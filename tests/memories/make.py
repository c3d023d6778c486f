"""Writes a small memory of today's format from simulated data. Those of released formats must never
be made again: later versions are tested by opening them as they are."""

import shutil
from dataclasses import replace
from pathlib import Path

import tectum
from tectum.memory.migrations import FORMAT_VERSION
from tectum.simulate.hand import HandSimulation
from tectum.simulate.scenes import Simulation

folder = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
folder.mkdir()
memory, scene = tectum.Memory(folder), Simulation("two_objects", 40, 0.35)
pipeline = tectum.Pipeline("indoor", memory)


def teach_carton(result):
    carton = max(result.objects, key=lambda x: x.box)
    pipeline.teach("carton", result.frame, carton, result.records["depth"])


first = pipeline.process(next(scene.captures()))
teach_carton(first)
*_, last = map(pipeline.process, scene.captures(1))
teach_carton(last)
pipeline.save()

training = tectum.train(scene, tectum.Plan("can", kind="hog", effort=0.3), folder / "scratch")
few = {name: getattr(training.detector, name)[:1] for name in ("rehearsal", "exam")}
memory.keep_detector("can", replace(training.detector, **few).arrays())

teacher = tectum.HandTeacher(memory)
for take in range(1, 4):
    for sign, moving in (("five", False), ("circle", True)):
        captures = HandSimulation((sign,), 3, take).captures()
        teacher.teach(sign, teacher.watch(captures, gesture=moving)[::6])
memory.delete(memory.examples("carton")[-1].id)  # to be undone
for litter in ("scratch", "locks"):
    shutil.rmtree(folder / litter)
