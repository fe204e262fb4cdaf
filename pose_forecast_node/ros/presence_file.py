"""Keeps who is present in the node's presence_file, for the process that follows it."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec import MsgspecError, json, structs
from rclpy.node import Node

from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.tracking.roster import NOBODY, Roster
from pose_forecast_node.ros.environment import wall_timer

SAVE_PERIOD = 0.2  # seconds
MAX_BYTES = 2**22


def read_roster(path: Path) -> Roster:
    """With no file, this is a first start."""
    try:
        with path.open("rb") as file:
            return json.decode(file.read(MAX_BYTES), type=Roster)
    except FileNotFoundError:
        return NOBODY
    except (OSError, ValueError, RecursionError, MsgspecError) as error:
        fault = f"The presence_file {path} cannot be read ({error}), and will be replaced."
        return structs.replace(NOBODY, fault=fault)


class PresenceFile:
    """Writes the roster whenever it has changed, on a thread of its own."""

    def __init__(self, node: Node, path: Path, roster: Callable[[], Roster]) -> None:
        self._node, self._path, self._roster = node, path, roster
        self.problem = ""
        """Why the last write failed."""
        self._written = roster()
        if not self._written.fault:  # it may be another kind of file, named by mistake
            self._write(self._written)
        if self.problem:
            raise InputError(self.problem)
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._timer = wall_timer(node, SAVE_PERIOD, self._save)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._writer.shutdown()
        if self._is_news(roster := self._roster()):
            self._write(roster)

    def _is_news(self, roster: Roster) -> bool:
        return bool(self.problem) or not roster.same_people(self._written)

    def _save(self) -> None:
        idle = self._writing is None or self._writing.done()
        if idle and self._is_news(roster := self._roster()):
            self._writing = self._writer.submit(self._write, roster)

    def _write(self, roster: Roster) -> None:
        try:
            with staged(self._path) as scratch:
                scratch.write_bytes(json.encode(roster))
        except OSError as error:
            self.problem = (
                f"Cannot write the presence_file {self._path}: {error.strerror}. "
                "Make room, or name a file in a folder that the node may write to."
            )
            with suppress(OSError):  # an old roster would be believed, but an empty file is not
                os.truncate(self._path, 0)
        else:
            self._written, self.problem = roster, ""
