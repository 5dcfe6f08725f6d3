"""Draw skinned avatars as a core poses them, standing and seated: pictures.py csharp OUT.png AVATAR..."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from probe_driver import Probe, builder
from probe_rigs import SEATED, Body, load, pose_of

import kinesic_server
from kinesic import quat
from kinesic.avatar import Avatar
from kinesic.render.renderer import Renderer
from kinesic.rig.skeleton import from_matrix

STANDING = pose_of(leftUpperArm=(0, 0, -1.35), rightUpperArm=(0, 0, 1.35))
SIZE_PX = (240, 330)


def draw(renderer, rig, rest, posed, view):
    """Give the file's own skeleton the core's result, in place of the Python retargeter's."""
    skeleton, order = rig.skeleton, np.argsort(rig.skeleton.order)
    (rest_translations, _), (translations, rotations) = rest.locals, posed.locals
    axes = np.array([skeleton.rest_matrices[p, :3, :3] if p >= 0 else np.eye(3) for p in skeleton.parents])
    moves = quat.rotate(from_matrix(axes), (translations - rest_translations)[order])
    translations = skeleton.translations + np.linalg.solve(axes, moves[..., None])[..., 0]
    rig.local_pose = lambda _: (rotations[order][None], translations[None])
    return renderer.draw(STANDING, view, SIZE_PX, "full")


def main(core, output, *avatars):
    with kinesic_server.embedded() as client:
        clips = [
            client.character("guard", seed=1).bake(f"[{tag}] Well now then.") for tag in ("stop", "shrug", "point")
        ]
    stop, shrug, point = (clip.rotations[round(clip.cues[0].stroke_s * 30) + 2] for clip in clips)
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Probe(builder(core).build(Path(folder)), builder(core).SPACE) as probe,
    ):
        for avatar in map(Avatar.load, avatars):
            renderer, rest = Renderer(avatar), Body.of(avatar.rig.skeleton, avatar.rig.nodes)
            retarget, standing, seated = load(probe, rest), rest.posed(STANDING), rest.posed(SEATED)
            left = quat.rotate(quat.inverse(avatar.rig.to_gltf), np.array([1.0, 0.3, 0.6]))
            cells = [
                (retarget(stop, standing, weight=1, lookAtWeight=0, armSpacingDeg=0), "front"),
                (retarget(shrug, standing), "front"),
                (retarget(point, standing), "three_quarter"),
                (retarget(shrug, seated, weight=0), "three_quarter"),
                (retarget(shrug, seated, weight=1), "three_quarter"),
                (retarget(point, seated), "side"),
                (retarget(stop, seated, left, lookAtWeight=1, armSpacingDeg=20), "front"),
            ]
            rows.append(np.hstack([draw(renderer, avatar.rig, rest, *cell) for cell in cells]))
    Image.fromarray(np.vstack(rows)).save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
