import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_its_commands_lead_to_a_bid(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path})

    assert re.search(rb"Impression 1: c1 bids [\d.]+ with square", printed)
    assert (tmp_path / "report.html").exists()
