"""Readable copies of bag files that are packed, or whose recorder was killed."""

import logging
import shutil
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC, ROS1_MAGIC, ZSTD_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n", b"\x28\xb5\x2f\xfd"
MCAP_RECORD = struct.Struct("<BQ")
"""Its kind and length."""
MCAP_FOOTER = MCAP_RECORD.pack(0x02, 20) + bytes(20) + MCAP_MAGIC
"""That of a file without a summary."""
MCAP_DATA_KINDS = range(0x01, 0x0F)
log = logging.getLogger(__name__)


def readable(file: Path, scratch: Path) -> Path:
    """The file itself if it is whole; or else a copy in `scratch`. The original is only read."""
    copy = scratch / (file.stem if file.suffix in (".zstd", ".active") else file.name)
    source = _unpacked(file, copy) if file.suffix == ".zstd" else file
    salvage = {".mcap": _salvage_mcap, ".db3": _salvage_sqlite, ".bag": _salvage_ros1}
    if salvage[copy.suffix.lower()](source, copy):
        log.warning("%s was cut short; it is read as far as it is whole", file)
        return copy
    return Path(shutil.copyfile(file, copy)) if source.suffix == ".active" else source


def unpacked_message(data: bytes) -> bytes:
    """rosbag2 can pack each message by itself. No CDR starts as zstd does."""
    return zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data


def _unpacked(file: Path, copy: Path) -> Path:
    with zstd.open(file) as packed, copy.open("wb") as plain, suppress(EOFError):
        while block := packed.read1(1 << 20):
            plain.write(block)
    return copy


def _salvage_mcap(file: Path, copy: Path) -> bool:
    """Its whole records, and a footer after them."""
    size, end = file.stat().st_size, len(MCAP_MAGIC)
    with file.open("rb") as content:
        if content.read(end) != MCAP_MAGIC:
            return False
        content.seek(max(size - len(MCAP_MAGIC), end))
        if content.read() == MCAP_MAGIC:
            return False
        while end + MCAP_RECORD.size <= size:
            content.seek(end)
            kind, length = MCAP_RECORD.unpack(content.read(MCAP_RECORD.size))
            if kind not in MCAP_DATA_KINDS or end + MCAP_RECORD.size + length > size:
                break
            end += MCAP_RECORD.size + length
    if file != copy:
        shutil.copyfile(file, copy)
    with copy.open("r+b") as content:
        content.truncate(content.seek(end))
        content.write(MCAP_FOOTER)
    return True


def _salvage_sqlite(file: Path, copy: Path) -> bool:
    """A journal beside it holds the latest messages, or how to undo half of them. Only a reader
    that may write applies it."""
    journals = [file.with_name(file.name + ending) for ending in ("-wal", "-journal")]
    if not (journals := [x for x in journals if x.exists() and x.stat().st_size]):
        return False
    for part in (file, *journals):
        shutil.copyfile(part, copy.with_name(part.name))
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    return True


def _salvage_ros1(file: Path, copy: Path) -> bool:
    """The messages of its whole chunks, written anew with the index that it lacks."""
    with file.open("rb") as content:
        if content.read(len(ROS1_MAGIC)) != ROS1_MAGIC:
            return False
        if 0 < Header.read(content).get_uint64("index_pos") < file.stat().st_size:
            return False
        content.seek(len(ROS1_MAGIC))
        with rosbag1.Writer(copy) as writer:
            connections: dict[int, Connection] = {}
            for header, data in _ros1_chunk_records(content):
                number = header.get_uint32("conn")
                if header.get_uint8("op") == RecordType.MSGDATA:
                    writer.write(connections[number], header.get_time("time"), data)
                elif number not in connections:
                    about = Header.read(BytesIO(struct.pack("<L", len(data)) + data))
                    connections[number] = writer.add_connection(
                        header.get_string("topic"),
                        about.get_string("type").replace("/", "/msg/"),
                        msgdef=about.get_string("message_definition"),
                        md5sum=about.get_string("md5sum"),
                        callerid=str(number),  # two publishers of one topic stay two
                    )
    return True


def _ros1_chunk_records(content: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    for header, data in _ros1_records(content):
        if header.get_uint8("op") == RecordType.CHUNK:
            if not data:  # the chunk that was open
                return
            unpack = decompressors[header.get_string("compression")]
            yield from _ros1_records(BytesIO(unpack(data)))


def _ros1_records(content: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    with suppress(rosbag1.ReaderError):
        while header := Header.read(content):
            yield header, read_bytes(content, read_uint32(content))
