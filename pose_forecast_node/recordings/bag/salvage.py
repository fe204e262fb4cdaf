"""Reads what is left of a recording that was killed or cut short. The files are only read."""

import io
import os
import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path, PosixPath
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Message, Schema
from rosbags.typesys import get_types_from_msg

from pose_forecast_node.messages.wire import Reader
from pose_forecast_node.recordings.bag.typestore import bag_reader, known_types

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEAD = struct.Struct("<BQ")
_MAX_RECORD = 1 << 30


class _Stored(NamedTuple):
    topic: str
    type: str
    definition: str
    received_ns: int
    data: bytes


class UriPath(PosixPath):
    """A path for rosbags, which formats it into an SQLite URI, where #, % and ? must be escaped."""

    def __format__(self, _: str) -> str:
        return quote(bytes(self))


def storage_files(path: Path) -> list[Path]:
    """In the order recorded: part 10 comes after part 9."""
    files = path.iterdir() if path.is_dir() else [path]
    stored = [f for f in files if f.name.removesuffix(".zstd").endswith((".mcap", ".db3"))]
    return sorted(stored, key=lambda f: re.sub(r"\d+", lambda m: m[0].zfill(12), f.name))


def needs_salvage(file: Path) -> bool:
    """For damage that the plain reader would miss: it skips a leftover write-ahead log."""
    logged = file.with_name(f"{file.name}-wal").exists()
    return logged or (file.suffix == ".db3" and _part_page(file) > 0)


def _part_page(database: Path) -> int:
    """Bytes after the last whole page. SQLite would fill that page with zeros, and read on."""
    with database.open("rb") as file:
        page = int.from_bytes(file.read(18)[16:], "big")
    return database.stat().st_size % (page if page > 1 else 1 << 16)


class SalvagedBag:
    """A bag read straight from its storage files, as far as they go."""

    def __init__(self, path: Path) -> None:
        self._files = storage_files(path)
        self._definitions: dict[str, str] = {}
        self.losses: list[str] = []
        self.topics: dict[str, str] = {}
        times: list[int] = []
        for file in self._files:
            try:
                for stored in _read(file):
                    self.topics[stored.topic] = stored.type
                    self._definitions[stored.type] = stored.definition
                    times[1:] = [stored.received_ns]
            except Exception:  # damage can surface as any error of the format's parsers
                lasted = (times[-1] - times[0]) / 1e9 if times else 0
                self.losses.append(
                    f"{file} is cut short or damaged {lasted:.1f} s into the recording. "
                    "The rest of that file is lost."
                )

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        for file in self._files:
            try:
                for stored in _read(file):
                    if stored.topic in topics:
                        yield stored.topic, stored.received_ns, stored.data
            except Exception:  # reported in `losses`
                continue

    def reader(self, message_type: str) -> Reader:
        text = self._definitions[message_type]
        definitions = get_types_from_msg(text, message_type) if text else {}
        return bag_reader(known_types().fielddefs | definitions, message_type)


def _read(file: Path) -> Iterator[_Stored]:
    with zstandard.open(file) if file.suffix == ".zstd" else file.open("rb") as stream:
        if file.name.removesuffix(".zstd").endswith(".mcap"):
            yield from _read_mcap(stream)
            return
        # Opening a database replays its journal into it, so open a copy.
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "bag").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            os.truncate(copy.name, Path(copy.name).stat().st_size - _part_page(Path(copy.name)))
            for suffix in ("-wal", "-journal"):
                if (journal := file.with_name(file.name + suffix)).exists():
                    shutil.copyfile(journal, Path(folder, "bag" + suffix))
            yield from _read_sqlite(Path(folder, "bag"))


def _read_sqlite(file: Path) -> Iterator[_Stored]:
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accept a file shorter than it claims
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        definitions = {}
        if database.execute("PRAGMA table_info(message_definitions)").fetchall():
            columns = "topic_type, encoded_message_definition"
            query = f"SELECT {columns} FROM message_definitions WHERE encoding = 'ros2msg'"
            definitions = dict(database.execute(query))
        # One row at a time: a scan reads ahead, and would lose the last good row to the damage.
        query = (
            "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1"
        )
        last = 0
        while row := database.execute(query, (last,)).fetchone():
            last, topic_id, received_ns, data = row
            topic, kind = topics[topic_id]
            yield _Stored(topic, kind, definitions.get(kind, ""), received_ns, data)


def _read_mcap(stream: BinaryIO) -> Iterator[_Stored]:
    if stream.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
        raise EOFError
    schemas: dict[int, tuple[str, str]] = {0: ("", "")}
    channels: dict[int, Channel] = {}
    for opcode, body in _records(stream, whole_file=True):
        fields = ReadDataStream(io.BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(fields)
            text = schema.data.decode() if schema.encoding == "ros2msg" else ""
            schemas[schema.id] = schema.name, text
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(fields)
            channels[channel.id] = channel
        elif opcode == Opcode.MESSAGE:
            message = Message.read(fields, len(body))
            channel = channels[message.channel_id]
            yield _Stored(
                channel.topic, *schemas[channel.schema_id], message.log_time, message.data
            )


def _records(stream: BinaryIO, *, whole_file: bool) -> Iterator[tuple[int, bytes]]:
    """Unlike the MCAP library's reader, this also opens a chunk that is cut short."""
    while (head := stream.read(_RECORD_HEAD.size)) or whole_file:
        opcode, length = _RECORD_HEAD.unpack(head)
        if opcode == Opcode.DATA_END:
            return
        body = stream.read(min(length, _MAX_RECORD))
        if opcode == Opcode.CHUNK:
            yield from _records(io.BytesIO(_chunk_content(body)), whole_file=False)
        if len(body) < length:
            raise EOFError
        yield opcode, body


def _chunk_content(chunk: bytes) -> bytes:
    fields = io.BytesIO(chunk)
    fields.seek(28)  # two times, the unpacked size and a checksum
    compression = ReadDataStream(fields).read_prefixed_string()
    packed = chunk[fields.tell() + 8 :]
    if compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(packed)
    return bytes(lz4.frame.LZ4FrameDecompressor().decompress(packed)) if compression else packed
