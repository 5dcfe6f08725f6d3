"""A tree of named nodes in a rest pose, in its file's own axes and units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.errors import InputError


def to_matrix(q: Floats) -> Floats:
    """(..., 4) quaternions to (..., 3, 3) matrices that act on column vectors."""
    return quat.rotate(q[..., None, :], np.eye(3)).swapaxes(-1, -2)


def from_matrix(m: Floats) -> Floats:
    """The rotations nearest to (..., 3, 3) matrices. A mirroring matrix is negated first, which turns axes alike."""
    u, _, vt = np.linalg.svd(m)
    m = u @ vt
    m = m * np.sign(np.linalg.det(m))[..., None, None]
    return quat.between_frames(np.eye(3)[0], np.eye(3)[1], m[..., 0], m[..., 1])


def continuous(q: Floats) -> Floats:
    """(T, ..., 4) quaternions with the signs that keep neighbouring frames close, as interpolation needs."""
    flips = np.cumsum((q[1:] * q[:-1]).sum(-1, keepdims=True) < 0, axis=0) % 2 == 1
    return np.concatenate([q[:1], np.where(flips, -q[1:], q[1:])])


@dataclass(frozen=True)
class Skeleton:
    """Local translations (N, 3), rotations (N, 4) and scales (N, 3). A root's parent is -1; any order will do."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    translations: Floats
    rotations: Floats
    scales: Floats

    @classmethod
    def from_offsets(cls, names: tuple[str, ...], parents: tuple[int, ...], offsets: Floats) -> "Skeleton":
        return cls(names, parents, offsets, np.tile([0.0, 0, 0, 1], (len(names), 1)), np.ones((len(names), 3)))

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(node)
        return children

    @cached_property
    def order(self) -> list[int]:
        """Every node, depth first."""
        order = [node for root, parent in enumerate(self.parents) if parent < 0 for node in self.subtree(root)]
        if len(order) < len(self.names):
            raise InputError("a bone is its own ancestor")
        return order

    def subtree(self, root: int) -> list[int]:
        """A node and all below it, depth first."""
        nodes, stack = [], [root]
        while stack:
            nodes.append(stack.pop())
            stack += reversed(self.children[nodes[-1]])
        return nodes

    def path(self, node: int) -> list[int]:
        """From the root down to a node."""
        nodes = []
        while node >= 0:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def shared_path(self, nodes: list[int]) -> list[int]:
        """From the root down to the last node that all of these are, or hang from."""
        return [step[0] for step in zip(*map(self.path, nodes), strict=False) if len(set(step)) == 1]

    def matrices(self, rotations: Floats, translations: Floats) -> Floats:
        """Model-space (..., N, 4, 4) matrices of local rotations (..., N, 4) and translations (..., N, 3)."""
        matrices = np.zeros((*rotations.shape[:-1], 4, 4))
        matrices[..., :3, :3] = to_matrix(rotations) * self.scales[:, None, :]
        matrices[..., :3, 3] = translations
        matrices[..., 3, 3] = 1
        for node in self.order:
            if self.parents[node] >= 0:
                matrices[..., node, :, :] = matrices[..., self.parents[node], :, :] @ matrices[..., node, :, :]
        return matrices

    @cached_property
    def rest_matrices(self) -> Floats:
        return self.matrices(self.rotations, self.translations)

    @property
    def rest_positions(self) -> Floats:
        return self.rest_matrices[:, :3, 3]


def humanoid_skeleton() -> Skeleton:
    """The 55 bones in metres, followed by a nameless node at the tip of each chain."""
    tips = humanoid.TIPS_M
    return Skeleton.from_offsets(
        humanoid.BONES + ("",) * len(tips),
        humanoid.PARENTS + tuple(humanoid.INDEX[bone] for bone in tips),
        np.concatenate([humanoid.OFFSETS_M, list(tips.values())]),
    )
