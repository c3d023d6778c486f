"""The files of a bag, opened as one."""

import logging
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader

from tectum.errors import TectumError
from tectum.io.ros.salvage import readable
from tectum.io.ros.types import typestore
from tectum.io.text import parse_yaml, read_text

SUFFIXES = (".bag", ".mcap", ".db3")
LEAST_BYTES = 64
"""No bag file is smaller."""
log = logging.getLogger(__name__)


class Storage:
    """What is packed or cut short is copied to a temporary folder, once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._scratch = tempfile.TemporaryDirectory(prefix="tectum-bag-")
        self._idle: list[AnyReader] = []
        weakref.finalize(self, _close, self._idle, self._scratch)
        with self._reporting():
            self._files = [readable(x, Path(self._scratch.name)) for x in _filled(_parts(path))]
        if not self._files:
            raise TectumError(f"{path} holds no messages; record it again")

    @contextmanager
    def reader(self) -> Iterator[AnyReader]:
        """Each user has its own. They are kept open, as a file without an index is read whole at
        every opening."""
        with self._reporting():
            reader = self._idle.pop() if self._idle else self._open()
            try:
                yield reader
            finally:
                self._idle.append(reader)

    def _open(self) -> AnyReader:
        # Given a folder, rosbags skips each topic whose QoS differs between metadata and storage.
        reader = AnyReader(self._files, default_typestore=typestore())
        reader.open()
        return reader

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except TectumError:
            raise
        except Exception as error:  # a damaged file fails in any of rosbags' many parsers
            reason = str(error).rstrip(".") or type(error).__name__
            remedy = "if it is damaged, try 'mcap recover' or 'ros2 bag reindex'"
            if isinstance(error, OSError):
                remedy = f"check the disk, and the room in {tempfile.gettempdir()} ($TMPDIR)"
            raise TectumError(f"cannot read the bag {self._path}: {reason}; {remedy}") from error


def _close(readers: list[AnyReader], scratch: "tempfile.TemporaryDirectory[str]") -> None:
    for reader in readers:
        reader.close()
    scratch.cleanup()


def _parts(path: Path) -> list[Path]:
    """Those that the metadata lists. A recorder that was killed has written none."""
    if not path.is_dir():
        return [path]
    metadata = path / "metadata.yaml"
    if metadata.exists() and (content := parse_yaml(read_text(metadata), metadata)):
        names = content["rosbag2_bagfile_information"]["relative_file_paths"]
        return [path / Path(name).name for name in names]
    files = sorted(path.iterdir())
    plain = [x for x in files if x.suffix.lower() in SUFFIXES]
    # While a part is being packed, it is there twice.
    others = (
        x for x in files if x.suffix in (".zstd", ".active") and x.with_suffix("") not in plain
    )
    return plain + [x for x in others if x.with_suffix("").suffix.lower() in SUFFIXES]


def _filled(parts: list[Path]) -> list[Path]:
    filled = [x for x in parts if x.exists() and x.stat().st_size >= LEAST_BYTES]
    for part in parts if filled else ():
        if part not in filled:
            log.warning("%s is empty or missing; the bag's other parts are read", part)
    return filled
