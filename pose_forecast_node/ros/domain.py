"""A DDS domain for our demos and benchmarks, which publish made-up people and move made-up arms."""

import itertools
import os
from functools import cache
from pathlib import Path

from pose_forecast_node.errors import PoseForecastError

CHOICES = range(30, 100)  # above 101, a domain's ports are among those that Linux hands out
PORT_BASE, PORTS_PER_DOMAIN = 7400, 250  # RTPS's mapping of domains to UDP ports
SOCKET_TABLES = (Path("/proc/net/udp"), Path("/proc/net/udp6"))


@cache
def private_domain() -> int:
    """Neither the ROS_DOMAIN_ID that this process was given, nor one in use on this machine.

    The second matters when the robot runs as a service, whose domain the shell does not know.
    """
    given = os.environ.get("ROS_DOMAIN_ID", "").strip()
    taken = _domains_in_use() | {int(given) if given.isdecimal() else 0}
    # From a place of its own, since two processes that start together find the same ones free.
    first = os.getpid() % len(CHOICES)
    for domain in itertools.chain(CHOICES[first:], CHOICES[:first]):
        if domain not in taken:
            return domain
    raise PoseForecastError(
        f"Every ROS domain from {CHOICES[0]} to {CHOICES[-1]} is in use. Stop some nodes."
    )


def _domains_in_use() -> set[int]:
    tables = (table.read_text() for table in SOCKET_TABLES if table.exists())
    addresses = (row.split()[1] for table in tables for row in table.splitlines()[1:])
    ports = (int(address.rpartition(":")[2], 16) for address in addresses)
    return {(port - PORT_BASE) // PORTS_PER_DOMAIN for port in ports}
