"""MOTChallenge sequences, with or without their images."""

import configparser
from collections.abc import Iterator
from pathlib import Path

from tectum.errors import TectumError
from tectum.io.boxes import Annotations, read_boxes
from tectum.io.pictures import numbered_pictures, read_picture
from tectum.io.sources.base import Source, SourceOptions
from tectum.io.text import read_text
from tectum.records import Capture


class MotSequence(Source):
    kind = "MOTChallenge sequence"
    profile = "road"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        file = path / "seqinfo.ini"
        lines = [line.strip() for line in read_text(file).splitlines()]
        lines = [line.lower() if line.startswith("[") else line for line in lines]
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#;")
        try:
            parser.read_string("\n".join(lines))
            self.rate = parser.getfloat("sequence", "framerate")
            length = parser.getint("sequence", "seqlength")
            if not (0.001 < self.rate < 1e4 and 0 <= length < 1e8):
                raise ValueError("out of range")
        except (configparser.Error, ValueError):
            raise TectumError(
                f"{file} is malformed; give frameRate and seqLength under [Sequence]"
            ) from None
        self.pictures = numbered_pictures(
            path / parser.get("sequence", "imdir", fallback="img1"), 1
        )
        self._length = max(self.pictures, default=length - 1) + 1

    def __len__(self) -> int:
        return self._length

    def read(self, frames: range) -> Iterator[Capture]:
        for index in frames:
            if index in self.pictures:
                path = self.pictures[index]
                yield Capture(self._header(index), read_picture(path), index=index, name=path.stem)
            elif not self.pictures:
                yield Capture(self._header(index), None, index=index)

    def annotations(self) -> Annotations:
        return read_boxes(self.path / "gt" / "gt.txt")
