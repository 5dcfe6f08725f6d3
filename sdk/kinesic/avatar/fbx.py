"""An FBX character as glTF: its skeleton in the bind pose, skinned meshes, and base colours and textures."""

from collections import defaultdict
from functools import reduce
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats, Ints
from kinesic.avatar import gltf
from kinesic.formats import fbx_records, reading
from kinesic.formats.fbx_records import Record
from kinesic.glb import INDICES, VERTICES, Glb
from kinesic.rig.skeleton import to_matrix

_ROTATION_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")


def to_glb(data: bytes, folder: Path) -> Glb:
    """In metres, Y up. Textures that the file does not embed are looked for in `folder`."""
    return Scene(fbx_records.parse(data), folder).convert()


class Scene:
    """`links` gives what hangs from each object, and on which property. `nodes` gives each model's glTF node."""

    def __init__(self, root: Record, folder: Path) -> None:
        self._glb, self._folder = Glb(), folder
        self.objects = {record.values[0]: record for record in root["Objects"].children}
        self.links: dict[int, list[tuple[Record, str]]] = defaultdict(list)
        for link in root["Connections"].children:
            if link.values[1] in self.objects:
                self.links[link.values[2]].append((self.objects[link.values[1]], "".join(link.values[3:4])))
        settings = {name: values[0] for name, values in root["GlobalSettings"].settings().items() if values}
        self._metres = settings.get("UnitScaleFactor", 1) / 100
        self.axes = np.eye(4)
        for row, name in enumerate(("CoordAxis", "UpAxis", "FrontAxis")):
            self.axes[row] = np.eye(4)[settings.get(name, row)] * settings.get(name + "Sign", 1)
        self.nodes: dict[int, int] = {}
        self._materials: dict[int, int] = {}
        # A file saved in mid-animation holds that pose in its nodes, and the rest pose only in its skins.
        self._bind_poses = {
            bone.values[0]: _matrix(cluster.get("TransformLink"))
            for cluster in self.objects.values()
            if cluster.get("TransformLink") is not None
            for bone in self.below(cluster, "Model")
        }

    def skeleton(self) -> Glb:
        glb = self._glb
        glb.add("scenes", {"nodes": [glb.add("nodes", {"name": "Scene"})]})
        glb.document["scene"] = 0
        self._add_children(Record(values=[0]), 0, np.eye(4), np.linalg.inv(self.axes))
        return glb

    def convert(self) -> Glb:
        glb = self.skeleton()
        for key, node in self.nodes.items():
            for geometry in self.below(self.objects[key], "Geometry"):
                if len(geometry.get("PolygonVertexIndex", ())):
                    self._add_mesh(self.objects[key], geometry, node)
        return glb

    def below(self, record: Record, kind: str) -> list[Record]:
        return [other for other, _ in self.links[record.values[0]] if other.name == kind]

    def _in_metres(self, matrix: Floats) -> Floats:
        scaled = matrix.copy()
        scaled[:3, 3] *= self._metres
        return scaled

    def _add_children(self, parent: Record, parent_node: int, parent_world: Floats, space: Floats) -> None:
        for model in self.below(parent, "Model"):
            key = model.values[0]
            if key in self.nodes:
                continue
            world = self._bind_poses.get(key, parent_world @ _local_matrix(model.settings()))
            local = self._in_metres(np.linalg.pinv(space) @ world)
            node = self._glb.add("nodes", {"name": model.values[1], **gltf.decompose(local.T.ravel().tolist())})
            self.nodes[key] = node
            self._glb.document["nodes"][parent_node].setdefault("children", []).append(node)
            self._add_children(model, node, world, world)

    def _add_mesh(self, model: Record, geometry: Record, node: int) -> None:
        glb = self._glb
        marked = geometry.get("PolygonVertexIndex").astype(int)
        # The last corner of each polygon is stored inverted. Polygons are cut into fans.
        points, last = np.where(marked < 0, ~marked, marked), marked < 0
        polygons = np.cumsum(last) - last
        first = np.concatenate([[0], np.flatnonzero(last) + 1])[polygons]
        third = np.flatnonzero(np.arange(len(points)) - first >= 2)
        triangles = np.stack([first[third], third - 1, third], axis=1)

        def layer(element: str, name: str, width: int) -> Floats | None:
            return _per_corner(geometry[element], name, width, points, polygons)

        settings = model.settings()
        shift, turn = (settings.get("Geometric" + name, (0, 0, 0)) for name in ("Translation", "Rotation"))
        placement = _move(shift) @ _turn(_euler(turn)) @ np.diag([*settings.get("GeometricScaling", (1, 1, 1)), 1])
        positions = geometry.get("Vertices").reshape(-1, 3) @ placement[:3, :3].T + placement[:3, 3]
        corners = {"POSITION": positions[points] * self._metres}
        if (normals := layer("LayerElementNormal", "Normals", 3)) is not None:
            normals = normals @ np.linalg.pinv(placement[:3, :3])
            corners["NORMAL"] = quat.normalise(np.where(normals.any(1, keepdims=True), normals, (0, 1, 0)))
        uv = layer("LayerElementUV", "UV", 2)
        corners["TEXCOORD_0"] = np.zeros((len(points), 2)) if uv is None else uv * (1, -1) + (0, 1)
        rows = np.column_stack([points, *corners.values()]).astype(np.float32)
        _, kept, vertex_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        attributes: dict[str, Any] = {name: values[kept] for name, values in corners.items()}

        holder = glb.document["nodes"][node]
        clusters = [cluster for skin in self.below(geometry, "Deformer") for cluster in self.below(skin, "Deformer")]
        clusters = [cluster for cluster in clusters if self.below(cluster, "Model")]
        if clusters:
            joints, weights = _strongest_weights(clusters, len(positions))
            attributes |= {"JOINTS_0": joints[points[kept]], "WEIGHTS_0": weights[points[kept]]}
            binds = np.array([self._in_metres(_matrix(cluster.get("Transform"))).T for cluster in clusters])
            bones = [self.nodes[self.below(cluster, "Model")[0].values[0]] for cluster in clusters]
            # glTF wants skinned meshes at the top of the scene, where no parent seems to move them.
            holder = {"name": model.values[1] + "_mesh"}
            holder["skin"] = glb.add("skins", {"joints": bones, "inverseBindMatrices": glb.add_accessor(binds)})
            glb.document["scenes"][0]["nodes"].append(glb.add("nodes", holder))

        accessors = {name: glb.add_accessor(values, VERTICES) for name, values in attributes.items()}
        materials, slots = self.below(model, "Material"), layer("LayerElementMaterial", "Materials", 1)
        slot_of = np.zeros(len(triangles), int) if slots is None else slots[triangles[:, 0], 0].astype(int)
        primitives = []
        for slot in np.unique(slot_of):
            indices = vertex_of.ravel()[triangles[slot_of == slot]].ravel().astype(np.uint32)
            primitive = {"attributes": accessors, "indices": glb.add_accessor(indices, INDICES)}
            if 0 <= slot < len(materials):
                primitive["material"] = self._material(materials[slot])
            primitives.append(primitive)
        holder["mesh"] = glb.add("meshes", {"name": model.values[1], "primitives": primitives})

    def _material(self, record: Record) -> int:
        key, glb = record.values[0], self._glb
        if key not in self._materials:
            textures = {use: other for other, use in self.links[key] if other.name == "Texture"}
            # The colour under a texture is arbitrary, often black, so grey stands in for one that is lost.
            grey = (0.5, 0.5, 0.5)
            diffuse = grey if "DiffuseColor" in textures else record.settings().get("DiffuseColor", grey)
            colour = np.clip(diffuse[:3], 0, 1).tolist()
            surface: dict[str, Any] = {"metallicFactor": 0, "roughnessFactor": 0.8, "baseColorFactor": [*colour, 1]}
            material = {"name": record.values[1], "pbrMetallicRoughness": surface}
            if "DiffuseColor" in textures and (image := self._image(textures["DiffuseColor"])):
                source = glb.add("images", {"bufferView": glb.add_view(image), "mimeType": gltf.image_type(image)})
                surface["baseColorTexture"] = {"index": glb.add("textures", {"source": source})}
                del surface["baseColorFactor"]
                if textures.keys() & {"TransparentColor", "TransparencyFactor"}:
                    material["alphaMode"] = "MASK"
            self._materials[key] = glb.add("materials", material)
        return self._materials[key]

    def _image(self, texture: Record) -> bytes | None:
        """A texture's PNG or JPEG, if it can be found."""
        name = PureWindowsPath(texture.get("RelativeFilename") or texture.get("FileName", "")).name
        # Of several textures that share a file, only one embeds it.
        found = [
            video.get("Content")
            for video in self.objects.values()
            if video.name == "Video" and PureWindowsPath(video.get("RelativeFilename", "")).name == name
        ]
        places = [self._folder, self._folder / "Textures", self._folder / "textures", *self._folder.glob("*.fbm")]
        for path in filter(Path.is_file, (place / name for place in places)):
            with reading(path) as data:
                found.append(data)
        return next((data for data in found if data and gltf.image_type(data) in ("image/png", "image/jpeg")), None)


def _matrix(values: Floats | None) -> Floats:
    return np.eye(4) if values is None else np.array(values, float).reshape(4, 4).T


def _move(offset: Any) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def _euler(angles_deg: Any, order: str = "XYZ") -> Floats:
    turns = quat.from_rotvec(np.radians(angles_deg)[..., None] * np.eye(3))
    return reduce(quat.multiply, [turns[..., "XYZ".index(axis), :] for axis in reversed(order)])


def _turn(rotation: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3] = to_matrix(rotation)
    return matrix


def local_rotation(settings: dict[str, list[Any]], angles_deg: Floats) -> Floats:
    """A model's (..., 4) rotation within its parent, when its own Euler angles are these (..., 3)."""
    before, after = (_euler(settings.get(name, (0, 0, 0))) for name in ("PreRotation", "PostRotation"))
    own = _euler(angles_deg, _ROTATION_ORDERS[settings.get("RotationOrder", [0])[0]])
    return quat.multiply(quat.multiply(before, own), quat.inverse(after))


def _local_matrix(settings: dict[str, list[Any]]) -> Floats:
    def vector(name: str) -> Floats:
        return np.array(settings.get(name, (0, 0, 0)), float)

    return np.asarray(
        _move(vector("Lcl Translation") + vector("RotationOffset") + vector("RotationPivot"))
        @ _turn(local_rotation(settings, vector("Lcl Rotation")))
        @ _move(vector("ScalingOffset") + vector("ScalingPivot") - vector("RotationPivot"))
        @ np.diag([*settings.get("Lcl Scaling", (1, 1, 1)), 1])
        @ _move(-vector("ScalingPivot"))
    )


def _per_corner(element: Record, name: str, width: int, points: Ints, polygons: Ints) -> Floats | None:
    """A layer's (corners, width) values, however it is mapped and indexed."""
    values = element.get(name)
    if values is None or not len(values):
        return None
    mappings = {"ByPolygonVertex": np.arange(len(points)), "ByPolygon": polygons, "AllSame": np.zeros_like(points)}
    at = mappings.get(element.get("MappingInformationType"), points)
    if element.get("ReferenceInformationType") != "Direct" and element.get(name + "Index") is not None:
        at = element.get(name + "Index").astype(int)[at]
    return np.asarray(values.reshape(-1, width)[at], float)


def _strongest_weights(clusters: list[Record], point_count: int) -> tuple[Ints, Floats]:
    """Each point's four strongest clusters, and their weights scaled to a sum of one."""
    weights, joints = np.zeros((point_count, 4), np.float32), np.zeros((point_count, 4), np.uint16)
    for joint, cluster in enumerate(clusters):
        points, strength = np.asarray(cluster.get("Indexes", ()), int), np.asarray(cluster.get("Weights", ()))
        weakest = weights[points].argmin(1)
        stronger = strength > np.maximum(weights[points, weakest], 1e-6)
        at = points[stronger], weakest[stronger]
        weights[at], joints[at] = strength[stronger], joint
    weights[~weights.any(1), 0] = 1
    return joints, weights / weights.sum(1, keepdims=True)
