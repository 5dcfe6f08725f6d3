"""An FBX file's animation stacks, as rotation tracks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.avatar import fbx
from kinesic.avatar.animation import Animation, Track
from kinesic.errors import InputError
from kinesic.formats import fbx_records
from kinesic.formats.fbx_records import Record
from kinesic.glb import Glb
from kinesic.rig.skeleton import from_matrix

_TICKS_PER_S = 46_186_158_000


def read(data: bytes) -> tuple[Glb, list[Animation]]:
    """The skeleton, without meshes, and its animations."""
    scene = fbx.Scene(fbx_records.parse(data), Path())
    glb = scene.skeleton()
    stacks = [record for record in scene.objects.values() if record.name == "AnimationStack"]
    return glb, [(stack.values[1], dict(_tracks(scene, stack))) for stack in stacks]


def _tracks(scene: fbx.Scene, stack: Record) -> Iterator[tuple[int, Track]]:
    layers = [
        keyed for layer in scene.below(stack, "AnimationLayer") if (keyed := scene.below(layer, "AnimationCurveNode"))
    ]
    if len(layers) > 1:
        raise InputError(f"its animation {stack.values[1]!r} has {len(layers)} layers: merge them, or bake it")
    own = {record.values[0] for layer in layers for record in layer}
    top = {model.values[0] for model in scene.below(Record(values=[0]), "Model")}
    for key, node in scene.nodes.items():
        settings = scene.objects[key].settings()
        # A bone without curves holds the pose that the file was saved in, which need not be its bind pose.
        held_deg = settings.get("Lcl Rotation", (0, 0, 0))
        curves = {}
        for record, use in scene.links[key]:
            if use == "Lcl Rotation" and record.values[0] in own:
                held_deg = [
                    record.settings().get("d|" + axis, [held])[0] for axis, held in zip("XYZ", held_deg, strict=True)
                ]
                curves = {
                    axis[-1]: _keys(curve)
                    for curve, axis in scene.links[record.values[0]]
                    if len(curve.get("KeyTime", ()))
                }
        times_s = np.unique(np.concatenate([times for times, _ in curves.values()] or [np.zeros(1)]))
        angles_deg = [
            np.interp(times_s, *curves[axis]) if axis in curves else np.full(len(times_s), held)
            for axis, held in zip("XYZ", held_deg, strict=True)
        ]
        rotations = fbx.local_rotation(settings, np.stack(angles_deg, axis=1))
        yield (
            node,
            Track(times_s, quat.multiply(from_matrix(scene.axes[:3, :3]), rotations) if key in top else rotations),
        )


def _keys(curve: Record) -> tuple[Floats, Floats]:
    return curve.get("KeyTime") / _TICKS_PER_S, curve.get("KeyValueFloat").astype(float)
