"""A real Ray cluster on this machine: separate nodes of one core each, on loopback."""

import secrets
import tempfile
from contextlib import contextmanager

from ray.cluster_utils import Cluster

from bidwright.cluster.isolation import isolated

NODE = {"num_cpus": 1, "resources": {"TPU": 0}, "object_store_memory": 500 << 20}


@contextmanager
def no_nodes():
    """A cluster to add `NODE`s to. The first is its head."""
    with (
        tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as short_path,
        isolated(RAY_TMPDIR=short_path, RAY_AUTH_TOKEN=secrets.token_hex()),
    ):
        cluster = Cluster()
        try:
            yield cluster
        finally:
            cluster.shutdown()
