from pathlib import Path
from zipfile import ZipFile

from hatchling.build import build_wheel

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package_and_no_caches(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    files = (path for path in Path("src").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    source = {path.relative_to("src").as_posix() for path in files}

    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert "bidwright/report/templates/page.html" in source
    assert packed == source
