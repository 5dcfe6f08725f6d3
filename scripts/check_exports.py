"""Check exports with other people's tools: the Khronos glTF validator and Blender's importers.

    npm install --prefix NODE_FOLDER gltf-validator
    python -m venv BLENDER_ENV && BLENDER_ENV/bin/pip install bpy
    python scripts/check_exports.py --validator NODE_FOLDER --blender BLENDER_ENV/bin/python --clip CLIP AVATAR...

The clip is exported on the mannequin and on each avatar. Arms and fingers must point within 2 degrees of the clip's.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from kinesic import humanoid, quat
from kinesic.avatar import Avatar
from kinesic.clip import Clip

TOLERANCE_DEG = 2
_VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then(report => console.log(JSON.stringify(report.issues.messages.filter(m => m.severity == 0).map(m => m.code))))
"""
_IMPORT = """
import json, sys
import bpy
path, result, frames = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = 30
if path.endswith(".bvh"):
    bpy.ops.import_anim.bvh(filepath=path)
    frames = [frame + 1 for frame in frames]
else:
    bpy.ops.import_scene.gltf(filepath=path)
poses = []
for frame in frames:
    scene.frame_set(frame)
    rigs = [thing for thing in scene.objects if thing.type == "ARMATURE"]
    poses.append({bone.name: list(rig.matrix_world @ bone.head) for rig in rigs for bone in rig.pose.bones})
with open(result, "w") as file:
    json.dump(poses, file)
"""


def worst_limb_deg(blender: Path, path: Path, clip: Clip, avatar: Avatar) -> float:
    frames = np.linspace(0, len(clip) - 1, 12).astype(int).tolist()
    result = path.with_suffix(".json")
    subprocess.run([blender, "-c", _IMPORT, path, result, json.dumps(frames)], check=True, capture_output=True)
    poses, rig = json.loads(result.read_text()), avatar.rig

    def imported(bone: str) -> np.ndarray:
        node = rig.nodes[bone]
        name = rig.skeleton.names[node]
        if path.suffix == ".bvh":
            return np.array([pose[re.sub(r"\s", "_", name)] for pose in poses])[:, [0, 2, 1]] * (1, 1, -1)
        name = avatar.glb.document["nodes"][node].get("name") or f"Node_{node}"
        return quat.rotate(rig.to_gltf, np.array([pose[name] for pose in poses])[:, [0, 2, 1]] * (1, 1, -1))

    expected = humanoid.forward_kinematics(clip.rotations[frames])[1]
    errors = []
    for bone, parent in enumerate(humanoid.PARENTS):
        start, end = humanoid.BONES[parent], humanoid.BONES[bone]
        if start.endswith(("Arm", "Metacarpal", "Proximal", "Intermediate")) and {start, end} <= rig.nodes.keys():
            turn = quat.between(imported(end) - imported(start), expected[:, bone] - expected[:, parent])
            errors.append(np.degrees(quat.angle_rad(turn, quat.IDENTITY)).max())
    return max(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("avatars", nargs="*", type=Path)
    parser.add_argument("--clip", type=Path, required=True)
    parser.add_argument("--validator", type=Path, required=True)
    parser.add_argument("--blender", type=Path, required=True)
    args = parser.parse_args()

    clip, failed = Clip.load(args.clip), False
    for source in [None, *args.avatars]:
        avatar = Avatar.load(source) if source else Avatar.mannequin()
        with tempfile.TemporaryDirectory() as folder:
            glb, bvh = Path(folder, "clip.glb"), Path(folder, "clip.bvh")
            for path in (glb, bvh):
                clip.save(path, avatar if source else None)
            errors = json.loads(subprocess.check_output(["node", "-e", _VALIDATE, glb], cwd=args.validator))
            glb_deg, bvh_deg = (worst_limb_deg(args.blender, path, clip, avatar) for path in (glb, bvh))
        name = source.name if source else "mannequin"
        print(
            f"{name}: validator errors {sorted(set(errors))}, GLB {glb_deg:.3f} deg, BVH {bvh_deg:.3f} deg", flush=True
        )
        failed |= bool(errors) or max(glb_deg, bvh_deg) > TOLERANCE_DEG
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
