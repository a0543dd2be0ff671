"""Keeps Ray from listening to, or calling, anything beyond the cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ray._private import ray_constants
from ray._private.node import Node


@contextmanager
def isolated(**environment: str) -> Iterator[None]:
    """Nodes that this process starts inside the block bind to loopback, and have this `environment` too.

    If a release of Ray drops a name that is patched here, that is an error, and nothing starts.
    """
    # Ray's switch for a lone machine. Without it, Ray finds its address by opening a socket to 8.8.8.8.
    alone = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    with (
        patch.dict(os.environ, {"RAY_USAGE_STATS_ENABLED": "0", **alone, **environment}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage reports both off, this server still starts, only to ask three clouds'
        # metadata addresses where it is. No setting stops it.
        patch.object(Node, "start_api_server"),
    ):
        yield
