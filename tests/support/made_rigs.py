"""Rigs made from the humanoid by changing all that exporters change, so that the right answer is known."""

import struct
import zlib

import numpy as np
from scipy.spatial.transform import Rotation

from kinesic import humanoid, quat
from kinesic.formats import fbx_records
from kinesic.glb import Glb
from kinesic.humanoid import BONES, INDEX, PARENTS
from kinesic.rig.skeleton import to_matrix


def awkward_glb(rest_pose, parents=PARENTS, root_scale=(0.01, 0.01, 0.01), seed=2):
    """The humanoid in centimetres with random bone axes, given as matrices, under a turned and scaled root."""
    rng = np.random.default_rng(seed)
    world = np.tile(np.eye(4), (56, 1, 1))
    world[:, :3, :3] = to_matrix(quat.normalise(rng.normal(size=(56, 4)))) * root_scale
    world[:55, :3, 3] = humanoid.forward_kinematics(rest_pose)[1]
    glb = Glb()
    for node, (name, parent) in enumerate(zip((*BONES, "Armature"), (*parents, None), strict=True)):
        local = world[node] if parent is None else np.linalg.inv(world[parent]) @ world[node]
        children = [child for child, above in enumerate(parents) if above % 56 == node]
        glb.add("nodes", {"name": name, "matrix": local.T.ravel().tolist(), "children": children})
    return glb


def ascii_fbx():
    """The humanoid in inches, Z up, with pre-rotations on its bones and a quad skinned to the left hand."""
    axes = quat.from_rotvec(np.array([np.pi / 2, 0, 0]))
    objects, links = [], []
    for bone, (name, parent) in enumerate(zip(BONES, PARENTS, strict=True)):
        x, y, z = humanoid.OFFSETS_M[bone] / 0.0254 if bone else quat.rotate(axes, humanoid.OFFSETS_M[0] / 0.0254)
        settings = f'P: "Lcl Translation", "Lcl Translation", "", "A",{x},{y},{z}\n'
        settings += f'P: "PreRotation", "Vector3D", "Vector", "",{30 if bone else 120},0,0\n'
        settings += 'P: "Lcl Rotation", "Lcl Rotation", "", "A",-30,0,0\n'
        objects.append(f'Model: {bone + 1}, "Model::{name}", "LimbNode" {{\nProperties70: {{\n{settings}}}\n}}')
        links.append((bone + 1, parent + 1))
    objects += [
        'Model: 100, "Model::Card", "Mesh" {\n}',
        'Geometry: 101, "Geometry::", "Mesh" {\nVertices: *12 {\na: 0,0,0,10,0,0,\n10,10,0,0,10,0\n}',
        "PolygonVertexIndex: *4 {\na: 0,1,2,-4\n}\n}",
        'Deformer: 102, "Deformer::", "Skin" {\n}',
        'Deformer: 103, "SubDeformer::", "Cluster" {\nIndexes: *4 {\na: 0,1,2,3\n}\nWeights: *4 {\na: 1,1,1,1\n}\n}',
    ]
    links += [(100, 0), (101, 100), (102, 101), (103, 102), (INDEX["leftHand"] + 1, 103)]
    settings = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "UnitScaleFactor": 2.54}
    return "\n".join([
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\nGlobalSettings: {\nProperties70: {",
        *(f'P: "{name}", "int", "Integer", "",{value}' for name, value in settings.items()),
        "}\n}\nObjects: {", *objects, "}\nConnections: {", *(f'C: "OO",{a},{b}' for a, b in links), "}",
    ])  # fmt: skip


def animated_fbx(clip, layers=1):
    """Z up, with joints turned by a PreRotation, in ZXY order, and an empty stack as Mixamo writes."""
    objects, links = (
        ['AnimationStack: 1, "AnimStack::Take 001", "" {\n}', 'AnimationStack: 2, "AnimStack::talk", "" {\n}'],
        [],
    )
    for layer in range(3, 3 + layers):
        objects.append(f'AnimationLayer: {layer}, "AnimLayer::Base", "" {{\n}}')
        links.append(f'C: "OO",{layer},2')
    ticks = ",".join(str((10 + frame) * 46186158000 // 30) for frame in range(len(clip)))
    axes = Rotation.random(len(BONES), np.random.default_rng(0))
    for bone, (name, parent) in enumerate(zip(BONES, humanoid.PARENTS, strict=True)):
        key = 100 + 10 * bone
        outer = axes[parent].inv() if bone else Rotation.from_euler("x", 90, degrees=True)
        settings = {
            "Lcl Translation": outer.apply(100 * humanoid.OFFSETS_M[bone]),
            "PreRotation": (outer * axes[bone]).as_euler("xyz", degrees=True),
            "RotationOrder": [4],
        }
        rows = "\n".join(f'P: "{k}", "", "", "",{",".join(map(str, v))}' for k, v in settings.items())
        objects.append(f'Model: {key}, "Model::{name}", "LimbNode" {{\nProperties70: {{\n{rows}\n}}\n}}')
        objects.append(f'AnimationCurveNode: {key + 1}, "AnimCurveNode::R", "" {{\n}}')
        links += [f'C: "OO",{key},{100 + 10 * parent if bone else 0}', f'C: "OO",{key + 1},{3 + bone % layers}']
        links.append(f'C: "OP",{key + 1},{key}, "Lcl Rotation"')
        own = axes[bone].inv() * Rotation.from_quat(clip.rotations[:, bone]) * axes[bone]
        for curve, (axis, values) in enumerate(zip("ZXY", own.as_euler("zxy", degrees=True).T, strict=True), key + 2):
            keys = f"KeyTime: *{len(clip)} {{\na: {ticks}\n}}\n"
            keys += f"KeyValueFloat: *{len(clip)} {{\na: {','.join(map(str, values))}\n}}"
            objects.append(f'AnimationCurve: {curve}, "AnimCurve::", "" {{\n{keys}\n}}')
            links.append(f'C: "OP",{curve},{key + 1}, "d|{axis}"')
    z_up = 'P: "UpAxis", "", "", "",2\nP: "FrontAxis", "", "", "",1\nP: "FrontAxisSign", "", "", "",-1'
    head = f"FBXHeaderExtension: {{\nFBXVersion: 7400\n}}\nGlobalSettings: {{\nProperties70: {{\n{z_up}\n}}\n}}"
    return "\n".join([head, "Objects: {", *objects, "}\nConnections: {", *links, "}"])


def binary_fbx(text):
    """The same records as an ASCII file's."""

    def value(item):
        if isinstance(item, str):
            return b"S" + struct.pack("<I", len(item)) + item.encode()
        if isinstance(item, np.ndarray):
            packed = zlib.compress(item.astype("<f8").tobytes())
            return b"d" + struct.pack("<III", len(item), 1, len(packed)) + packed
        return b"L" + struct.pack("<q", item) if isinstance(item, int) else b"D" + struct.pack("<d", item)

    def write(records):
        for record in records:
            start, values = len(data), b"".join(map(value, record.values))
            data.extend(struct.pack("<IIIB", 0, len(record.values), len(values), len(record.name)))
            data.extend(record.name.encode() + values)
            if record.children:
                write(record.children)
            struct.pack_into("<I", data, start, len(data))
        data.extend(bytes(13))

    data = bytearray(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400))
    write(fbx_records.parse(text.encode()).children)
    return bytes(data)
