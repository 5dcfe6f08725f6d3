"""A clip as an MP4 with sound."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from kinesic.arrays import Floats
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.render.renderer import Renderer

SIZE_PX = (896, 720)
_VIEW_DEG = (-14, 4)


def write_mp4(path: Path, clip: Clip, avatar: Avatar | None, audio: tuple[Floats, int] | None) -> None:
    """H.264 and AAC, which every player takes. `audio` is mono samples, from frame 0, and their rate."""
    renderer = Renderer(avatar)
    renderer.make_room(clip.rotations)
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y"]
    command += ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE_PX), "-r", str(FPS), "-i", "-"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        if audio:
            voice = Path(folder, "voice.raw")
            voice.write_bytes(np.asarray(audio[0], "<f4").tobytes())
            command += ["-f", "f32le", "-ar", str(audio[1]), "-ac", "1", "-i", str(voice)]
            command += ["-c:a", "aac", "-ar", "48000"]
        command += ["-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-pix_fmt", "yuv420p"]
        command += ["-movflags", "+faststart", str(path.absolute())]
        # An encoder that gives up closes the pipe, and its log says why.
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        with suppress(OSError), encoder:
            assert encoder.stdin
            for picture in renderer.draw_all(clip.rotations, _VIEW_DEG, SIZE_PX):
                encoder.stdin.write(picture.tobytes())
        if encoder.wait():
            log.seek(0)
            raise InputError(f"the video encoder failed: {log.read().decode(errors='replace').strip()[-300:]}")
