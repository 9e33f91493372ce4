"""Runs a program where Ray can reach nothing: Ray asks the clouds' metadata addresses where it is, even with
its usage statistics off. The program gets a network with only loopback, and its processes all end with it.

As a script, this is the first process in there. It checks the isolation, and then runs its arguments.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import execute, need_program

UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or else it finds its address by a route to a public one
}
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def network():
    return os.readlink("/proc/self/ns/net")


def is_proxy(variable):
    return variable.lower().endswith("_proxy")


def run_isolated(command, env, **options):
    import pytest

    need_program("unshare")
    trial = execute([*UNSHARE, "true"], status=None)
    if trial.returncode:
        pytest.skip(f"Ray may run only in namespaces of its own: {trial.stderr.strip()}")
    env = {name: value for name, value in env.items() if not (is_proxy(name) or name.startswith("RAY_"))}
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short, for Ray's sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # with this file it asks no cloud
        env |= QUIET | {"HOME": home, "RAY_TMPDIR": home, "TEST_OUTER_NETWORK": network()}
        return execute([*UNSHARE, sys.executable, __file__, *command], env=env, **options)


def check():
    """Whatever starts Ray calls this first."""
    found = {
        "the network is not its own": os.environ.get("TEST_OUTER_NETWORK") in (None, network()),
        "there is more than loopback": [name for _, name in socket.if_nameindex()] != ["lo"],
        "there is a route": Path("/proc/net/route").read_text().splitlines()[1:],
        "a proxy is set": any(map(is_proxy, os.environ)),
        "usage statistics are on": not QUIET.items() <= os.environ.items(),
    }
    if any(found.values()):
        sys.exit("not starting Ray: " + "; ".join(fault for fault, holds in found.items() if holds))


if __name__ == "__main__":
    check()
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    sys.exit(subprocess.call(sys.argv[1:]))
