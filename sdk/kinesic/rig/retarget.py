"""Moving poses between the humanoid and another skeleton.

Both ways go through each bone's model-space turn away from rest. A bone that one side lacks then folds into its
children, and the bones' local axes never matter.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats, Ints, blocks
from kinesic.humanoid import BONES, INDEX, PARENTS
from kinesic.rig import calibration
from kinesic.rig.mapping import deforming_nodes
from kinesic.rig.skeleton import Skeleton, from_matrix

FACE_BONES = ("leftEye", "rightEye", "jaw")


class Retargeter:
    """Poses a skeleton from humanoid poses. Its legs keep their own stance, and its eyes and jaw are left alone."""

    def __init__(self, skeleton: Skeleton, nodes: dict[str, int]) -> None:
        self.skeleton = skeleton
        self.nodes = {bone: node for bone, node in nodes.items() if bone not in FACE_BONES}
        self.to_gltf = calibration.facing(skeleton, nodes)
        self._to_t_pose = calibration.to_t_pose(skeleton, nodes, self.to_gltf, legs=False)
        self._bones = {node: INDEX[bone] for bone, node in self.nodes.items()}
        # Biped hangs the thighs from the spine and the clavicles from the neck, and Rigify hangs limbs from control
        # bones. Such strays have to be carried along with their humanoid parents.
        self.strays: dict[int, int] = {}
        for node, bone in self._bones.items():
            while (bone := PARENTS[bone]) >= 0 and BONES[bone] not in self.nodes:
                pass
            above = [other for other in skeleton.path(node)[:-1] if other in self._bones]
            if bone >= 0 and above[-1:] != [self.nodes[BONES[bone]]]:
                self.strays[node] = self.nodes[BONES[bone]]
        for node in deforming_nodes(skeleton):
            if not any(other in self._bones or other in self.strays for other in skeleton.path(node)):
                self.strays[node] = self._nearest_trunk_node(node)

    def _nearest_trunk_node(self, node: int) -> int:
        """What a part of Rigify's face, breast or pelvis belongs to."""
        at = quat.rotate(self.to_gltf, self.skeleton.rest_positions)
        if at[node, 1] > at[self.nodes.get("neck", self.nodes["head"]), 1]:
            return self.nodes["head"]
        trunk = [self.nodes[bone] for bone in ("hips", "spine", "chest", "upperChest") if bone in self.nodes]
        return trunk[int(np.linalg.norm(at[trunk] - at[node], axis=-1).argmin())]

    @property
    def driven(self) -> list[int]:
        """The nodes whose local transforms change."""
        return list(self._bones | self.strays)

    @cached_property
    def _generations(self) -> list[tuple[Ints, Ints]]:
        leaders = tuple(self.strays.get(node, parent) for node, parent in enumerate(self.skeleton.parents))
        _ = replace(self.skeleton, parents=leaders).order  # It refuses a loop.
        return humanoid.generations(leaders)

    @cached_property
    def _parent_axes(self) -> tuple[Floats, Floats]:
        """(D, 4) rotations and (D, 3, 3) matrices from model space to that of each driven node's parent at rest."""
        parents = np.array(self.skeleton.parents)[self.driven]
        axes = np.where(parents[:, None, None] < 0, np.eye(3), self.skeleton.rest_matrices[parents, :3, :3])
        return quat.inverse(from_matrix(axes)), np.linalg.pinv(axes)

    def model_pose(self, poses: Floats) -> tuple[Floats, Floats]:
        """Every node's turn from rest (T, N, 4) and position (T, N, 3), in the file's model space."""
        rest = self.skeleton.rest_positions
        wanted = quat.multiply(humanoid.forward_kinematics(poses.astype(float))[0], self._to_t_pose)
        turns = np.tile([0.0, 0, 0, 1], (len(poses), len(rest), 1))
        turns[:, list(self._bones)] = _in_axes(quat.inverse(self.to_gltf), wanted[:, list(self._bones.values())])
        positions = np.tile(rest, (len(poses), 1, 1))
        carried = ~np.isin(np.arange(len(rest)), list(self._bones))
        for nodes, leaders in self._generations:
            turns[:, nodes[carried[nodes]]] = turns[:, leaders[carried[nodes]]]
            positions[:, nodes] = positions[:, leaders] + quat.rotate(turns[:, leaders], rest[nodes] - rest[leaders])
        return turns, positions

    def local_pose(self, poses: Floats) -> tuple[Floats, Floats]:
        """Local rotations (T, N, 4) and translations (T, N, 3) of the skeleton for (T, 55, 4) humanoid poses."""
        skeleton, driven, (to_parent, into_parent) = self.skeleton, self.driven, self._parent_axes
        parents = np.array(skeleton.parents)[driven]
        rotations = np.tile(skeleton.rotations, (len(poses), 1, 1))
        translations = np.tile(skeleton.translations, (len(poses), 1, 1))
        for block in blocks(len(poses)):
            turns, positions = self.model_pose(poses[block])
            undo = np.where(parents[:, None] < 0, quat.IDENTITY, quat.inverse(turns[:, parents]))
            turn = _in_axes(to_parent, quat.multiply(undo, turns[:, driven]))
            rotations[block, driven] = quat.normalise(quat.multiply(turn, skeleton.rotations[driven]))
            for node in self.strays:
                place = driven.index(node)
                offset = positions[:, node] - (positions[:, parents[place]] if parents[place] >= 0 else 0)
                translations[block, node] = quat.rotate(undo[:, place], offset) @ into_parent[place].T
        return rotations, translations


def to_humanoid(skeleton: Skeleton, nodes: dict[str, int], rotations: Floats) -> Floats:
    """Humanoid poses (T, 55, 4) from a skeleton's local rotations (T, N, 4). Bones not in `nodes` get the identity."""
    if not calibration.is_standing(skeleton, nodes):
        skeleton = replace(skeleton, rotations=_mean_pose(skeleton, nodes, rotations))
    to_gltf = calibration.facing(skeleton, nodes)
    from_t_pose = quat.inverse(calibration.to_t_pose(skeleton, nodes, to_gltf, legs=True))
    rest_axes = from_matrix(skeleton.rest_matrices[:, :3, :3])
    sources: list[int] = []  # Each bone, or the nearest one above it that the skeleton has.
    for bone, name in enumerate(BONES):
        sources.append(bone if name in nodes else sources[PARENTS[bone]])
    source_nodes = [nodes[BONES[bone]] for bone in sources]
    hips, poses = np.empty((len(rotations), 4)), np.empty((len(rotations), len(BONES), 4))
    for block in blocks(len(rotations)):
        turns = quat.multiply(rotations[block], quat.inverse(skeleton.rotations)).astype(float)
        for children, parents in humanoid.generations(skeleton.parents):
            turns[:, children] = quat.multiply(turns[:, parents], _in_axes(rest_axes[parents], turns[:, children]))
        model = quat.multiply(_in_axes(to_gltf, turns[:, source_nodes]), from_t_pose[sources])
        hips[block], poses[block] = model[:, 0], quat.multiply(quat.inverse(model[:, list(PARENTS)]), model)
    # The take's up axis need not be the rest pose's: some files stand the body up with the root's rotation.
    up = quat.rotate(quat.inverse(to_gltf), quat.rotate(hips, calibration.UP).mean(0))
    up = quat.rotate(to_gltf, calibration.snap_to_axis(up, 90))
    poses[:, 0] = quat.multiply(quat.between(up, calibration.UP), hips)
    return quat.normalise(np.where(poses[..., 3:] < 0, -poses, poses)).astype(np.float32)


def _in_axes(change: Floats, rotation: Floats) -> Floats:
    """The same rotation, seen from the axes that `change` leads to."""
    return quat.multiply(quat.multiply(change, rotation), quat.inverse(change))


def _mean_pose(skeleton: Skeleton, nodes: dict[str, int], rotations: Floats) -> Floats:
    """The take's average local rotations (N, 4), to stand in for a rest pose that is none."""
    mean = np.linalg.eigh(np.einsum("tni,tnj->nij", rotations, rotations))[1][..., -1]
    # A performer who turns around has no average heading.
    root = skeleton.path(nodes["hips"])
    mean[root] = rotations[0, root]
    return np.asarray(mean)
