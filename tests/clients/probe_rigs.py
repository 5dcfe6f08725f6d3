"""Rigs for a probe to pose, carried into its engine's space and back by matrices, not by the cores' own formulas."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinesic import humanoid, quat
from kinesic.humanoid import BONES, FINGERS, INDEX, PARENTS, SIDES
from kinesic.rig.retarget import Retargeter
from kinesic.rig.skeleton import Skeleton, from_matrix, humanoid_skeleton, to_matrix

FROM_GLTF = {"unity": np.diag([-1.0, 1, 1]), "unreal": 100 * np.eye(3)[[0, 2, 1]]}
T_POSE = np.tile([0.0, 0, 0, 1], (len(BONES), 1))


def pose_of(**rotvecs_rad):
    pose = T_POSE.copy()
    for bone, rotvec in rotvecs_rad.items():
        pose[INDEX[bone]] = quat.from_rotvec(np.array(rotvec, float))
    return pose


def random_pose(rng):
    """Everything above the hips moves, around arms that hang with bent elbows."""
    rotvecs = rng.normal(0, 0.3, (len(BONES), 3))
    rotvecs[1:6] *= 0.4
    rotvecs[[INDEX["leftUpperArm"], INDEX["rightUpperArm"]], 2] += (-1, 1)
    rotvecs[[INDEX["leftLowerArm"], INDEX["rightLowerArm"]], 1] += (-1.2, 1.2)
    rotvecs[[0, *range(INDEX["leftEye"], INDEX["leftShoulder"])]] = 0
    return quat.from_rotvec(rotvecs)


def random_rest_pose(rng):
    """Somewhere between a T-pose and arms at the sides, with any bend of the elbows, wrists and fingers."""
    rotvecs = {}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        rotvecs[side + "UpperArm"] = (rng.uniform(-0.4, 0.4), rng.uniform(-0.3, 0.3), -sign * rng.uniform(0, 1.3))
        rotvecs[side + "LowerArm"] = (0, -sign * rng.uniform(0, 1), 0)
        rotvecs[side + "Hand"] = rng.normal(0, 0.4, 3)
        for bone in BONES[INDEX[side + "Hand"] + 1 :][:15]:
            rotvecs[bone] = (0, rng.normal(0, 0.1), -sign * rng.uniform(0, 0.4))
    return pose_of(**rotvecs)


SEATED = pose_of(
    hips=(-0.2, 0.3, 0),
    spine=(0.15, 0, 0),
    chest=(0.15, 0, 0.05),
    head=(-0.1, 0, 0),
    **{side + "UpperLeg": (-1.37, 0, 0) for side in SIDES},
    **{side + "LowerLeg": (1.5, 0, 0) for side in SIDES},
    leftUpperArm=(-0.2, -0.2, -1.3),
    rightUpperArm=(-0.2, 0.2, 1.3),
    leftLowerArm=(0, -1, 0),
    rightLowerArm=(0, 1, 0),
)


@dataclass(frozen=True)
class Body:
    """A skeleton in model space, parents first: rotations (N, 4), and positions (N, 3) in metres."""

    parents: tuple[int, ...]
    nodes: dict[str, int]
    rotations: np.ndarray
    positions: np.ndarray

    @staticmethod
    def of(skeleton, nodes):
        order = skeleton.order
        parents = tuple(order.index(skeleton.parents[n]) if skeleton.parents[n] >= 0 else -1 for n in order)
        matrices = skeleton.rest_matrices[order]
        nodes = {bone: order.index(node) for bone, node in nodes.items()}
        return Body(parents, nodes, from_matrix(matrices[:, :3, :3]), matrices[:, :3, 3])

    @staticmethod
    def humanoid(without=(), **new_parents):
        skeleton = humanoid_skeleton()
        parents = list(skeleton.parents)
        for bone, parent in new_parents.items():
            parents[INDEX[bone]] = INDEX[parent]
        offsets = skeleton.rest_positions - np.vstack([skeleton.rest_positions, np.zeros(3)])[parents]
        nodes = {bone: node for bone, node in INDEX.items() if bone not in without}
        return Body.of(Skeleton.from_offsets(skeleton.names, tuple(parents), offsets), nodes)

    def with_node_above(self, bone):
        """An unmapped node, halfway to the bone's parent, that takes the bone's number."""
        node = self.nodes[bone]
        parents = [parent + (parent >= node) for parent in self.parents]
        parents[node : node + 1] = parents[node], node
        halfway = self.positions[[node, self.parents[node]]].mean(0)
        return Body(
            tuple(parents),
            {name: other + (other >= node) for name, other in self.nodes.items()},
            np.insert(self.rotations, node, self.rotations[node], 0),
            np.insert(self.positions, node, halfway, 0),
        )

    def with_random_axes(self, rng):
        return replace(self, rotations=quat.normalise(rng.normal(size=self.rotations.shape)))

    def turned(self, rotation):
        return replace(
            self, rotations=quat.multiply(rotation, self.rotations), positions=quat.rotate(rotation, self.positions)
        )

    def posed(self, pose):
        """By the Python retargeter."""
        turns, positions = self.retargeter.model_pose(pose[None])
        return replace(self, rotations=quat.multiply(turns[0], self.rotations), positions=positions[0])

    def at(self, bone):
        return self.positions[self.nodes[bone]]

    def turn_from(self, other, bone):
        return quat.multiply(self.rotations[self.nodes[bone]], quat.inverse(other.rotations[self.nodes[bone]]))

    @cached_property
    def locals(self):
        """Translations (N, 3) and rotations (N, 4)."""
        undo = quat.inverse(np.vstack([self.rotations, T_POSE[0]])[list(self.parents)])
        offsets = self.positions - np.vstack([self.positions, np.zeros(3)])[list(self.parents)]
        return quat.rotate(undo, offsets), quat.multiply(undo, self.rotations)

    @cached_property
    def retargeter(self):
        return Retargeter(self._skeleton(*self.locals), self.nodes)

    def transforms(self, space):
        """(N, 7), as a probe takes them."""
        return np.hstack(_changed(FROM_GLTF[space], *self.locals))

    def with_transforms(self, space, transforms):
        transforms = np.array(transforms, float).reshape(-1, 7)
        assert np.abs(np.linalg.norm(transforms[:, 3:], axis=-1) - 1).max() < 1e-4
        translations, rotations = _changed(np.linalg.inv(FROM_GLTF[space]), transforms[:, :3], transforms[:, 3:])
        matrices = self._skeleton(translations, rotations).rest_matrices
        return replace(self, rotations=from_matrix(matrices[:, :3, :3]), positions=matrices[:, :3, 3])

    def _skeleton(self, translations, rotations):
        return Skeleton(("",) * len(self.parents), self.parents, translations, rotations, np.ones_like(translations))


def _changed(change, translations, rotations):
    return translations @ change.T, from_matrix(change @ to_matrix(quat.normalise(rotations)) @ np.linalg.inv(change))


def rig_words(body, space):
    bones = {node: INDEX[bone] for bone, node in body.nodes.items()}
    rows = enumerate(zip(body.parents, body.transforms(space), strict=True))
    return [word for node, (parent, transform) in rows for word in (parent, bones.get(node, -1), transform)]


def load(probe, body):
    """Returns a function from a pose, over a base that is a posed copy of the body, to the probe's result."""
    assert "refused" not in probe("rig", *rig_words(body, probe.space))

    def retarget(pose, base=body, look=None, **settings):
        for name, value in settings.items():
            probe("set", name, value)
        if look is not None:
            probe("look", FROM_GLTF[probe.space] @ look)
        probe("base", base.transforms(probe.space))
        return body.with_transforms(probe.space, probe("retarget", pose)["locals"])

    return retarget


def degrees_between(a, b):
    return np.degrees(2 * np.arcsin(np.linalg.norm(quat.normalise(a) - quat.normalise(b), axis=-1).clip(0, 2) / 2))


def limb_error_deg(body, pose, to_gltf):
    """The worst difference from the source, in the directions of arms and fingers and in the normals of palms."""
    source = humanoid.forward_kinematics(pose)[1]

    def directions(at):
        found = [
            at(bone) - at(BONES[parent])
            for bone, parent in zip(BONES, PARENTS, strict=True)
            if BONES[parent].endswith(("Arm", "Metacarpal", "Proximal", "Intermediate"))
            and {bone, BONES[parent]} <= body.nodes.keys()
        ]
        for side in SIDES:
            knuckles = [at(k) for finger in FINGERS if (k := side + finger + "Proximal") in body.nodes]
            if len(knuckles) > 1:
                found.append(np.cross(np.mean(knuckles, 0) - at(side + "Hand"), knuckles[0] - knuckles[-1]))
        return np.array(found)

    ours = quat.rotate(to_gltf, directions(body.at))
    return degrees_between(ours, directions(lambda bone: source[INDEX[bone]])).max()
