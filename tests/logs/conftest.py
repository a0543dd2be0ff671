import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, exactly as given, and returns its path."""

    def write(contents, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write
