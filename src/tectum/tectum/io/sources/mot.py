"""MOTChallenge sequences, with or without their images."""

import configparser
from pathlib import Path

from tectum.errors import TectumError
from tectum.io.labels.boxes import Annotations, read_boxes
from tectum.io.pictures import numbered_pictures
from tectum.io.sources.base import SourceOptions
from tectum.io.sources.folder import Folder, FrameFiles
from tectum.io.text import read_text


class MotSequence(Folder):
    kind = "MOTChallenge sequence"
    profile = "road"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        file = path / "seqinfo.ini"
        lines = [line.strip() for line in read_text(file).splitlines()]
        lines = [line.lower() if line.startswith("[") else line for line in lines]
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#;")
        try:
            parser.read_string("\n".join(lines))
            rate = parser.getfloat("sequence", "framerate")
            length = parser.getint("sequence", "seqlength")
            if not (0.001 < rate < 1e4 and 0 <= length < 1e8):
                raise ValueError("out of range")
        except (configparser.Error, ValueError):
            raise TectumError(
                f"{file} is malformed; give frameRate and seqLength under [Sequence]"
            ) from None
        super().__init__(path, options, rate)
        self.pictures = numbered_pictures(
            path / parser.get("sequence", "imdir", fallback="img1"), 1
        )
        self._length = max(self.pictures, default=length - 1) + 1

    def __len__(self) -> int:
        return self._length

    def files(self, index: int) -> FrameFiles | None:
        left_out = self.pictures and index not in self.pictures
        return None if left_out else FrameFiles(self.pictures.get(index))

    def annotations(self) -> Annotations:
        return read_boxes(self.path / "gt" / "gt.txt")
