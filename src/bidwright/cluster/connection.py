"""Starting Ray on this machine, or joining a cluster that is running."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bidwright.errors import InputError
from bidwright.parallel import Cluster
from bidwright.scratch import scratch_folder

_ANSWER_S = 5


@contextmanager
def connect(address: str = "local") -> Iterator[Cluster]:
    """An executor for the public functions, with a worker for each core.

    `local` starts Ray on this machine for the length of the block. `HOST:PORT` joins the cluster with that
    head, and `auto` the one that this machine is a node of. In a program that has called `ray.init`, `auto`
    uses that connection and leaves it open.
    """
    if address not in ("local", "auto"):
        _check_answers(address)
    if find_spec("ray") is None:
        raise InputError("--cluster needs Ray. Install it with: pip install 'bidwright[cluster]'")
    import ray

    from bidwright.cluster.executor import RayExecutor
    from bidwright.cluster.isolation import isolated
    from bidwright.cluster.worker import Site

    if ray.is_initialized() and address != "auto":
        raise InputError("This program is connected to Ray already. Use that connection with `auto`.")
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if not ray.is_initialized():
            stack.enter_context(isolated(**_local_environment() if address == "local" else {}))
            stack.callback(ray.shutdown)
            try:
                ray.init(
                    address, logging_level=logging.ERROR, log_to_driver=False, **_options(address, folder)
                )
            except (OSError, ray.exceptions.AuthenticationError) as error:
                raise InputError(
                    f"Cannot use the cluster `{address}`: {str(error).splitlines()[0].rstrip('.')}. Run the "
                    "command on one of its nodes, with its token if it has one, or pass --cluster local."
                ) from error
        yield stack.enter_context(RayExecutor(Site.here(folder)))


def _local_environment() -> dict[str, str]:
    return {
        # Whoever can reach Ray's ports can run code, and that includes this machine's other users.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        # Ray's sockets would go under TMPDIR, and a socket's path may have only about 100 letters.
        **({"RAY_TMPDIR": os.environ.get("RAY_TMPDIR", "/tmp")} if os.name == "posix" else {}),
    }


def _options(address: str, folder: Path) -> dict[str, Any]:
    if address != "local":
        return {}
    # On a machine with TPUs, Ray would ask the cloud's metadata server about them.
    return {
        "include_dashboard": False,
        "num_gpus": 0,
        "resources": {"TPU": 0},
        "object_spilling_directory": str(folder),
    }


def _check_answers(address: str) -> None:
    """Ray would try a wrong address for many minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"--cluster {address} is not understood. Give local, auto or the head's HOST:PORT.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _ANSWER_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"No cluster answers at {address} ({error}). Give the address that `ray start --head` printed, "
            "or pass --cluster local."
        ) from error
