"""Lets images through Fast DDS, whatever the publisher's own settings are.

Between processes, Fast DDS sends through 512 KB of the publisher's shared memory. An image
overruns that before it has been read. UDP queues on the receiver's side instead, where we can ask
for room. So the camera node offers only UDP addresses, if the kernel grants that room.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RMEM_MAX = Path("/proc/sys/net/core/rmem_max")
WANTED = 32 << 20  # bytes
LEAST = 1 << 20  # with less, UDP loses more than shared memory does
ADVICE = f"Run: sudo sysctl -w net.core.rmem_max={WANTED}, and restart this node."

_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_USERS_VARIABLES = _PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"
_USERS_FILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_LOOPBACK = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>overlay</transport_id><type>SHM</type><segment_size>8388608</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>images</transport_id><type>UDPv4</type>
      <receiveBufferSize>{room}</receiveBufferSize>{interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="camera" is_default_profile="true"><rtps>
    <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    <userTransports>
      <transport_id>overlay</transport_id><transport_id>images</transport_id>
    </userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
  </rtps></participant>
</profiles>"""


@contextmanager
def room_for_images() -> Iterator[None]:
    """Create the process's first node inside this. A user's own Fast DDS settings are left be."""
    room = 0
    with suppress(OSError):
        room = min(int(RMEM_MAX.read_text()), WANTED)
    own = any(map(os.environ.get, _USERS_VARIABLES)) or any(map(os.path.exists, _USERS_FILES))
    if own or room < LEAST:
        yield
        return
    interfaces = _LOOPBACK * (os.environ.get("ROS_LOCALHOST_ONLY") == "1")
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
        print(_PROFILE.format(room=room, interfaces=interfaces), file=profile, flush=True)
        os.environ[_PROFILE_VARIABLE] = profile.name
        try:
            yield
        finally:
            del os.environ[_PROFILE_VARIABLE]
