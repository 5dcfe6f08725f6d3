"""An avatar with a clip as its one glTF animation."""

import json
from dataclasses import asdict

import numpy as np

from kinesic import quat
from kinesic.avatar import Avatar, gltf
from kinesic.clip import Clip
from kinesic.glb import Glb
from kinesic.humanoid import FPS
from kinesic.rig.skeleton import continuous

EXTRAS_VERSION = 1


def animated_glb(clip: Clip, avatar: Avatar, name: str) -> bytes:
    # Through JSON, which is several times quicker than `deepcopy`.
    glb, rig = Glb(json.loads(json.dumps(avatar.glb.document)), bytearray(avatar.glb.binary)), avatar.rig
    rotations, translations = rig.local_pose(clip.rotations)
    times = glb.add_accessor(np.arange(len(clip)) / FPS)
    channels = []
    samplers: list[dict[str, int]] = []
    lower_body = {node for bone, node in rig.nodes.items() if bone.endswith(("hips", "Leg", "Foot", "Toes"))}
    for node in rig.driven:
        tracks = {}
        # Hips and legs that stay at rest get no track, so that the game's own animation keeps them.
        if node not in lower_body or quat.angle_rad(rotations[:, node], rig.skeleton.rotations[node]).max() > 1e-5:
            tracks["rotation"] = continuous(rotations[:, node])
        if node in rig.strays:
            tracks["translation"] = translations[:, node]
        entry = glb.document["nodes"][node]
        if "matrix" in entry:
            entry.update(gltf.decompose(entry.pop("matrix")))
        for path, values in tracks.items():
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": times, "output": glb.add_accessor(values)})
    events = {"version": EXTRAS_VERSION, "words": list(map(asdict, clip.words)), "cues": list(map(asdict, clip.cues))}
    glb.document["animations"] = [
        {"name": name, "channels": channels, "samplers": samplers, "extras": {"kinesic": events}}
    ]
    return glb.pack()
