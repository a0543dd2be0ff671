import os
import subprocess
import sys

STOPPED_WHILE_WRITING = """
import os, signal, sys, time
from bidwright import cli
from bidwright.output import replacing
from bidwright.scratch import scratch_folder

def work():
    with scratch_folder() as folder, replacing(sys.argv[1]) as draft:
        (folder / "shard").touch()
        draft.touch()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(30)

cli.app = work
cli.main()
"""


def test_sigterm_leaves_no_scratch_folder_and_no_draft(tmp_path):
    command = [sys.executable, "-c", STOPPED_WHILE_WRITING, tmp_path / "out.csv"]
    assert subprocess.run(command, env={**os.environ, "TMPDIR": str(tmp_path)}).returncode == 143
    assert not list(tmp_path.iterdir())
