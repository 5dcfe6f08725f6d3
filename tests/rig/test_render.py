import subprocess

import imageio_ffmpeg
import numpy as np
import pytest

from kinesic import quat
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.humanoid import INDEX
from kinesic.render import Renderer, contact_sheet


def left_arm_down():
    pose = np.tile(quat.IDENTITY, (55, 1))
    pose[INDEX["leftUpperArm"]] = quat.from_rotvec(np.array([0, 0, -np.pi / 2]))
    return pose


@pytest.mark.parametrize(
    "name", [None, "rocketbox/Female_Adult_01.fbx", "valid/Hispanic_M_1_Busi.glb", "vrm0_bevy_vrm/cool_loops.vrm"]
)
def test_the_skin_follows_the_pose_and_faces_the_camera(request, name):
    avatar = name and Avatar.load(request.getfixturevalue("shared_data") / "avatars" / name)
    picture = Renderer(avatar).draw(left_arm_down(), "front", (240, 160), "full").astype(int)
    rows, columns = np.nonzero(np.abs(picture - picture[:, :1]).max(-1) > 12)
    assert rows.min() < 20 and rows.max() > 145
    # The right arm, still level, reaches toward the picture's left.
    assert 120 - columns.min() > 1.8 * (columns.max() - 120) > 15


def test_a_raised_hand_is_given_room():
    pose, renderer = quat.inverse(left_arm_down()), Renderer()

    def top_row_is_clear():
        return np.ptp(renderer.draw(pose, size_px=(100, 100))[0], axis=0).max() == 0

    assert not top_row_is_clear()
    renderer.make_room(pose[None])
    assert top_row_is_clear()


def test_contact_sheet_lays_out_views_and_ignores_heading():
    poses = np.stack([left_arm_down()] * 3)
    poses[1, 0] = quat.from_rotvec(np.array([0, 2.0, 0]))
    sheet = np.asarray(contact_sheet(poses, labels=["a"] * 3, views=("front", "side"), columns=2, cell_px=80), float)
    assert sheet.shape == (320, 160, 3)
    assert np.abs(sheet[:160, :80] - sheet[:160, 80:]).mean() < 0.1 < np.abs(sheet[:80] - sheet[80:160]).mean()


def test_mp4_has_every_frame_and_its_sound_in_time(tmp_path, clip):
    path, rate = tmp_path / "-my talk.mp4", 22050
    time_s = np.arange(rate * 9 // 30) / rate
    Clip(clip.rotations[:9]).save(path, audio=(0.5 * np.sin(2 * np.pi * 440 * time_s) * (time_s > 0.1), rate))

    def decoded(*options):
        return subprocess.check_output([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", path, *options, "-"])

    frames = np.frombuffer(decoded("-f", "rawvideo", "-pix_fmt", "gray"), np.uint8).reshape(-1, 720, 896)
    assert len(frames) == 9
    assert np.abs(frames[0].astype(int) - frames[8]).max() > 50
    sound = np.frombuffer(decoded("-f", "f32le"), "<f4")
    assert np.argmax(np.abs(sound) > 0.25) / 48000 == pytest.approx(0.1, abs=0.005)
