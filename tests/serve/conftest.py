import shutil
import socket
import subprocess
import time

import pytest
import redis


class RedisServer:
    """A durable server of the test's own, on a free loopback port."""

    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        self.start()

    def start(self):
        """Start it, with whatever it had stored before."""
        settings = {"bind": "127.0.0.1", "port": self.port, "dir": self.folder, "save": ""}
        settings |= {"appendonly": "yes", "appendfsync": "always"}
        command = [str(word) for name, value in settings.items() for word in (f"--{name}", value)]
        # It inherits Python's deafness to SIGXFSZ, so a limit on file size looks to it like a full disk.
        self.process = subprocess.Popen(
            ["redis-server", *command], stdout=subprocess.DEVNULL, restore_signals=False
        )
        for _ in range(3000):
            assert self.process.poll() is None, "redis-server did not start"
            try:
                self.client.ping()
                return
            except redis.ConnectionError:
                time.sleep(0.01)
        pytest.fail("redis-server did not answer")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis_server(tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("install redis-server")
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.client.close()
    server.kill()


@pytest.fixture(params=["sqlite", "redis"])
def store_location(request, tmp_path):
    """Where to open an empty store, of each kind in turn."""
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return str(tmp_path / "ledger.db")
