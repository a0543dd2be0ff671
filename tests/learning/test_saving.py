import json

import msgspec
import numpy as np
import pytest
from numpy.typing import NDArray

from bidwright.errors import InputError
from bidwright.learning import saving


class Toy(msgspec.Struct):
    name: str
    weights: NDArray[np.float64]


@pytest.fixture
def folder(tmp_path):
    saving.save(Toy("first", np.arange(6.0).reshape(2, 3).T), tmp_path)
    return tmp_path


def test_arrays_come_back_as_they_were(folder):
    np.testing.assert_array_equal(saving.load(Toy, folder).weights, [[0, 3], [1, 4], [2, 5]])


def test_saving_again_replaces_the_model_and_nothing_else(folder):
    (folder / "mine.safetensors").write_text("keep")
    saving.save(Toy("second", np.zeros(1)), folder)
    assert saving.load(Toy, folder).name == "second"
    assert len(list(folder.iterdir())) == 3
    assert (folder / "mine.safetensors").read_text() == "keep"


def test_an_interrupted_save_leaves_the_old_model(folder, monkeypatch):
    replacing = saving.replacing

    def fail_on_the_manifest(path):
        if path.name == saving.MANIFEST:
            raise KeyboardInterrupt
        return replacing(path)

    monkeypatch.setattr(saving, "replacing", fail_on_the_manifest)
    with pytest.raises(KeyboardInterrupt):
        saving.save(Toy("second", np.zeros(1)), folder)
    assert saving.load(Toy, folder).name == "first"


def test_another_programs_model_is_not_overwritten(tmp_path):
    (tmp_path / "model.json").write_text('{"layers": 3}')
    with pytest.raises(InputError, match="would be lost"):
        saving.save(Toy("x", np.zeros(1)), tmp_path)
    assert (tmp_path / "model.json").read_text() == '{"layers": 3}'


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:-9],
        lambda old: old[:-12] + b"\xff" + old[-11:],
        lambda old: old.replace(b"0", b"1"),
    ],
)
def test_damage_is_refused(folder, pattern, damage):
    (path,) = folder.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        saving.load(Toy, folder)


def test_missing_files_are_refused(folder):
    next(folder.glob("*.safetensors")).unlink()
    with pytest.raises(InputError, match="safetensors is missing"):
        saving.load(Toy, folder)
    with pytest.raises(InputError, match="holds no model"):
        saving.load(Toy, folder / "nowhere")


def test_a_newer_format_is_refused(folder):
    (folder / "model.json").write_text(json.dumps({"format": saving.FORMAT, "version": saving.VERSION + 1}))
    with pytest.raises(InputError, match="newer Bidwright"):
        saving.load(Toy, folder)
