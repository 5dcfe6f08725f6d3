import io
import struct

import numpy as np
import pytest

from kinesic import humanoid, quat
from kinesic.clip import Clip
from kinesic.errors import InputError


@pytest.mark.parametrize(("suffix", "within_mm"), [(".npz", 0), (".kinesic", 1), (".KINESIC", 1)])
def test_round_trip(tmp_path, clip, suffix, within_mm):
    path = tmp_path / f"déjà vu{suffix}"
    clip.save(path)
    loaded = Clip.load(path)
    before, after = (humanoid.forward_kinematics(c.rotations)[1] for c in (clip, loaded))
    assert np.linalg.norm(after - before, axis=-1).max() <= within_mm / 1000
    assert (loaded.words, loaded.cues) == (clip.words, clip.cues)


def test_kinesic_is_small_and_laid_out_as_documented(tmp_path, clip):
    clip.save(tmp_path / "a.kinesic")
    data = (tmp_path / "a.kinesic").read_bytes()
    assert len(data) / clip.duration_s < 6000
    file = io.BytesIO(data)

    def take(layout):
        return struct.unpack("<" + layout, file.read(struct.calcsize("<" + layout)))

    assert take("4sHHIIII") == (b"KNSC", 1, 30, 30, 43, 2, 1)
    tracks = [take("BBf") for _ in range(43)]
    for pose in clip.rotations:
        for bone, width, step in tracks:
            rotvec = np.array(take("3b" if width == 1 else "3h")) * step
            assert np.allclose(rotvec, quat.to_rotvec(pose[bone]), atol=step)
    assert take("ffI5s") == (0.125, 0.5, 5, b"Halt!")
    assert take("ffI9s") == (0.5, 0.75, 9, "止まれ".encode())
    assert take("fI4s") == (0.25, 4, b"stop")
    assert not file.read()


def test_a_still_clip_has_no_tracks(tmp_path):
    still = Clip(np.tile(quat.IDENTITY, (5, 55, 1)))
    still.save(tmp_path / "a.kinesic")
    assert (tmp_path / "a.kinesic").stat().st_size == 24
    assert np.allclose(Clip.load(tmp_path / "a.kinesic").rotations, still.rotations)


@pytest.mark.parametrize("suffix", [".npz", ".kinesic", ".bvh"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_loads_or_is_refused_by_name(tmp_path, clip, suffix):
    path, rng = tmp_path / f"a{suffix}", np.random.default_rng(0)
    Clip(clip.rotations[:2], clip.words, clip.cues).save(path)
    whole, refused = path.read_bytes(), 0
    for attempt in range(60):
        data = bytearray(whole[: rng.integers(len(whole))] if attempt % 3 == 0 else whole)
        for at in rng.integers(len(data), size=3 if attempt % 3 else 0):
            data[at] = rng.integers(256)
        path.write_bytes(data)
        try:
            assert np.isfinite(Clip.load(path).rotations).all()
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused >= 19


def test_newer_formats_and_pickles_are_refused(tmp_path, clip):
    clip.save(tmp_path / "a.kinesic")
    (tmp_path / "a.kinesic").write_bytes(b"KNSC\2" + (tmp_path / "a.kinesic").read_bytes()[5:])
    np.savez(tmp_path / "a.npz", version=2, rotations=clip.rotations)
    np.savez(tmp_path / "b.npz", version=np.array({}), rotations=clip.rotations)
    for name, cause in (("a.kinesic", "format 2"), ("a.npz", "format 2"), ("b.npz", "pickle")):
        with pytest.raises(InputError, match=cause):
            Clip.load(tmp_path / name)


def test_a_refused_save_writes_nothing(tmp_path, clip):
    with pytest.raises(InputError, match=r"choose from \.kinesic"):
        clip.save(tmp_path / "a.fbx")
    with pytest.raises(InputError, match="takes no avatar"):
        clip.save(tmp_path / "a.npz", "guard.glb")
    with pytest.raises(InputError, match="finite"):
        Clip(clip.rotations * np.nan)
    assert not list(tmp_path.iterdir())
