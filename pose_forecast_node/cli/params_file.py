"""Reads a ROS 2 parameter file as ROS does."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from pose_forecast_node._util.yaml_file import Pairs, read_yaml
from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import Settings, parse_settings

log = logging.getLogger(__name__)

NODE = "pose_forecast"


class ParamsFile:
    """The sections of a parameter file, each under a pattern such as `/cell1/**`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections: dict[str, dict[str, object]] = {}
        for pattern, values in _sections(read_yaml(path, pairs=True), ""):
            self.sections.setdefault(pattern, {}).update(values)

    def values(self, namespace: str, name: str = NODE) -> dict[str, object]:
        """What ROS gives that node. Of two sections that match it, the later one wins."""
        node = absolute(namespace, name)
        matching = (values for pattern, values in self.sections.items() if _matches(pattern, node))
        return {name: value for values in matching for name, value in values.items()}

    def namespaces(self) -> list[str]:
        """Those in which the forecasting node has parameters that it has nowhere else."""
        found = set()
        for pattern, values in self.sections.items():
            parent, _, name = pattern.rpartition("/")
            ours = name in ("*", "**") and values.keys() & Settings.__struct_fields__
            anywhere = not parent.strip("/*") and "*" in parent + name
            if (name == NODE or ours) and not anywhere:
                found.add(absolute(parent.replace("/**", "")))
        return sorted(found)

    def choose_namespace(self, given: str | None) -> str:
        """`given`, or else the only one that the file has parameters for."""
        found = self.namespaces()
        if given is not None:
            if found and not self.values(given):
                raise InputError(
                    f"{self.path} has no parameters for {absolute(given, NODE)}, only for the "
                    f"namespace {' and '.join(found)}. Name that, or put them under '/**/{NODE}:'."
                )
            return absolute(given)
        if len(found) > 1:
            raise InputError(
                f"{self.path} has parameters for the namespaces {' and '.join(found)}. "
                "Choose one with --namespace."
            )
        if found and found != ["/"]:
            log.info("Using the parameters of %s.", absolute(found[0], NODE))
        return found[0] if found else "/"


def absolute(*parts: str) -> str:
    return "/" + "/".join(filter(None, "/".join(parts).split("/")))


def read_settings(path: Path, namespace: str | None = None) -> Settings:
    """The forecasting node's settings, as it would have them in `namespace`."""
    file = ParamsFile(path)
    if not (values := file.values(file.choose_namespace(namespace))):
        raise InputError(
            f"{path} has no parameters for this node. Put them under '/**:' or '{NODE}:', "
            "then 'ros__parameters:', as config/forecast.yaml does."
        )
    return parse_settings(values, Settings())


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
    parts = (wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), node))


def _sections(tree: object, pattern: str) -> Iterator[tuple[str, dict[str, object]]]:
    for key, value in tree if isinstance(tree, Pairs) else ():
        if key == "ros__parameters":
            yield pattern, dict(_flat(value, ""))
        else:
            yield from _sections(value, absolute(pattern, str(key)))


def _flat(tree: object, prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in tree if isinstance(tree, Pairs) else ():
        if isinstance(value, Pairs):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
