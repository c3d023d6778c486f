"""A folder of results. It replaces exactly what an earlier command of its kind wrote there."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from tectum._util.writing import whole
from tectum.errors import TectumError
from tectum.io.text import read_json_as

MANIFEST = ".tectum.json"


class _Manifest(BaseModel):
    kind: str
    files: dict[str, list[str]] = {}
    """The digests that each file may have: two, while it is being replaced."""


class OutputFolder:
    """`kind` is such as `run`. It is refused at once if the folder holds another kind's results,
    or a file of the user's whose relative path matches `names`, a regular expression."""

    def __init__(self, path: Path, kind: str, names: str) -> None:
        self.path, self._kind, self._names = path, kind, re.compile(names)
        self._check()

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """A scratch folder, whose files take the place of all earlier results if the block
        succeeds."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=self.path) as scratch:
            yield Path(scratch)
            self._commit(Path(scratch), keep=False)

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """The same for files that go with the results, and that go away with them."""
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=self.path) as scratch:
            yield Path(scratch)
            self._commit(Path(scratch), keep=True)

    def _commit(self, scratch: Path, *, keep: bool) -> None:
        own = self._check()
        new = {_name(x, scratch): _digest(x) for x in scratch.rglob("*") if x.is_file()}
        stale = [
            name for name in own if name not in new and (self._names.fullmatch(name) or not keep)
        ]
        self._note({name: [x[name] for x in (own, new) if name in x] for name in own | new})
        for name in stale:
            (self.path / name).unlink()
            for folder in list(Path(name).parents)[:-1]:
                with suppress(OSError):  # it holds more
                    (self.path / folder).rmdir()
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(self.path / name)
        self._note({name: [x] for name, x in (own | new).items() if name not in stale})

    def _check(self) -> dict[str, str]:
        """The digest of each file that is still as Tectum wrote it."""
        if self.path.exists() and not self.path.is_dir():
            raise TectumError(f"{self.path} is a file; give --out a folder")
        manifest = _Manifest(kind=self._kind)
        if (self.path / MANIFEST).exists():
            manifest = read_json_as(_Manifest, self.path / MANIFEST)
        own = {
            name: digest
            for name, digests in manifest.files.items()
            if self._holds(name) and (digest := _digest(self.path / name)) in digests
        }
        if own and manifest.kind != self._kind:
            raise TectumError(f"{self.path} holds a {manifest.kind}'s results; give another --out")
        for name in self._entries():
            if self._names.fullmatch(name) and name not in own:
                raise TectumError(
                    f"{self.path / name} is not as an earlier {self._kind} left it, and would be "
                    "replaced; move it away, or give --out another folder"
                )
        return own

    def _entries(self) -> Iterator[str]:
        """As deep as results go, and only in the folders that they use."""
        for entry in self.path.glob("*"):
            yield entry.name
            if entry.is_dir() and f"{entry.name}/" in self._names.pattern:
                yield from (_name(x, self.path) for x in (*entry.glob("*"), *entry.glob("*/*")))

    def _holds(self, name: str) -> bool:
        """A manifest from elsewhere must not reach out of its folder."""
        file = self.path / name
        return file.is_file() and file.resolve().is_relative_to(self.path.resolve())

    def _note(self, files: dict[str, list[str]]) -> None:
        with whole(self.path / MANIFEST) as scratch:
            scratch.write_text(json.dumps({"kind": self._kind, "files": files}, indent=1))


def _name(file: Path, folder: Path) -> str:
    return file.relative_to(folder).as_posix()


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
