"""Placing the camera and the light, and drawing one pose."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kinesic import quat
from kinesic.arrays import Floats, blocks
from kinesic.avatar import Avatar
from kinesic.errors import InputError
from kinesic.humanoid import BONES
from kinesic.render import raster
from kinesic.render.mesh import read_mesh
from kinesic.rig.skeleton import to_matrix

Framing = Literal["upper", "full", "left_hand", "right_hand"]
VIEWS = {"front": (0, 4), "three_quarter": (-35, 6), "side": (-90, 2), "left_side": (90, 2), "top": (0, 65)}
"""The camera's degrees toward the character's left, and upward."""
View = str | tuple[float, float]
"""One of VIEWS, or two such angles."""

_LIGHT = quat.normalise(np.array([-0.45, 0.55, 0.7]))
_LIGHT_AXES = to_matrix(quat.between(_LIGHT, np.array([0.0, 0, 1])))
_SHADOW_PX = 768
_BACKDROP = np.array([[0.36, 0.41, 0.48], [0.17, 0.2, 0.25]])
_DISTANCE = 6.0
"""Of the camera, in halves of the picture's height."""


class Renderer:
    """Draws an avatar, or the mannequin. The first picture after installing takes some seconds, to compile."""

    def __init__(self, avatar: Avatar | None = None) -> None:
        avatar = avatar or Avatar.mannequin()
        self._rig, self._mesh = avatar.rig, read_mesh(avatar.glb)
        vertices, self._t_pose = next(self._posed(np.tile(quat.IDENTITY, (1, len(BONES), 1))))
        self._floor, self._top = vertices[:, 1].min(), vertices[:, 1].max()
        self._arm = float(np.linalg.norm(self._t_pose["leftHand"] - self._t_pose["leftUpperArm"]))

    def make_room(self, poses: Floats) -> None:
        """Raise the top of the picture, if need be, to take in the hands in all of these (T, 55, 4) poses."""
        rig = self._rig
        hands = [node for bone, node in rig.nodes.items() if bone.endswith(("Hand", "Distal"))]
        for block in blocks(len(poses)):
            positions = rig.model_pose(poses[block])[1][:, hands]
            self._top = max(self._top, quat.rotate(rig.to_gltf, positions)[..., 1].max())

    def _posed(self, poses: Floats) -> Iterator[tuple[Floats, dict[str, Floats]]]:
        """For each pose, skinned vertices (V, 6) and the bones' positions, with Y up and the face toward +Z."""
        mesh, rig = self._mesh, self._rig
        for block in blocks(len(poses)):
            for matrices in rig.skeleton.matrices(*rig.local_pose(poses[block])):
                matrices[:, :3] = to_matrix(rig.to_gltf) @ matrices[:, :3]
                moves = matrices[mesh.joint_nodes] @ mesh.inverse_binds
                bones = {bone: matrices[node, :3, 3] for bone, node in rig.nodes.items()}
                yield raster.skin(mesh.vertices, mesh.joints, mesh.weights, moves), bones

    def _frame(self, framing: Framing, bones: dict[str, Floats]) -> tuple[Floats, float]:
        """What the camera looks at, and half the height that it takes in."""
        if framing.endswith("_hand"):
            side = framing.removesuffix("_hand")
            return bones.get(side + "MiddleProximal", bones[side + "Hand"]), 0.36 * self._arm
        hips = self._t_pose["hips"]
        lowest = min(hips[1], self._t_pose["leftUpperArm"][1] - self._arm) - 0.4 * self._arm
        bottom = lowest if framing == "upper" else self._floor - 0.1 * self._arm
        top = self._top + 0.22 * self._arm
        return np.array([hips[0], (top + bottom) / 2, hips[2] + 0.2 * self._arm]), (top - bottom) / 2

    def draw(
        self, pose: Floats, view: View = "front", size_px: tuple[int, int] = (480, 480), framing: Framing = "upper"
    ) -> NDArray[np.uint8]:
        """An RGB picture (height, width, 3) of a (55, 4) pose."""
        return next(self.draw_all(pose[None], view, size_px, framing))

    def draw_all(
        self, poses: Floats, view: View, size_px: tuple[int, int], framing: Framing = "upper"
    ) -> Iterator[NDArray[np.uint8]]:
        """As `draw`, for each of (T, 55, 4) poses, and faster."""
        if isinstance(view, str) and view not in VIEWS:
            raise InputError(f"there is no view {view!r}; choose from {', '.join(VIEWS)}")
        return (self._picture(*posed, view, size_px, framing) for posed in self._posed(poses))

    def _picture(
        self, vertices: Floats, bones: dict[str, Floats], view: View, size_px: tuple[int, int], framing: Framing
    ) -> NDArray[np.uint8]:
        mesh = self._mesh
        centre, half_height = self._frame(framing, bones)
        yaw, pitch = np.radians(VIEWS[view] if isinstance(view, str) else view)
        axes = to_matrix(quat.multiply(*quat.from_rotvec(np.array([[0, yaw, 0], [-pitch, 0, 0]]))))
        points = (vertices[:, :3] - centre) @ axes / half_height
        normals = quat.normalise(vertices[:, 3:] @ axes)

        width, height = (side * raster.SAMPLES for side in size_px)
        nearness = _DISTANCE / np.maximum(_DISTANCE - points[:, 2:], 0.1)
        screen = np.hstack([points[:, :2] * nearness * (height / 2, -height / 2) + (width / 2, height / 2), nearness])
        seen, _ = raster.rasterise(screen, mesh.triangles, mesh.paint, mesh.textures, width, height)

        def in_shadow_map(at: Floats) -> Floats:
            return np.asarray((at @ _LIGHT_AXES.T + 1.5) * (_SHADOW_PX / 3))

        _, shadow = raster.rasterise(
            in_shadow_map(points), mesh.triangles, mesh.paint, mesh.textures, _SHADOW_PX, _SHADOW_PX
        )
        # Lifted off its surface, so that it does not shade itself.
        lifted = in_shadow_map(points + 0.012 * (normals + _LIGHT))
        backdrop = np.linspace(_BACKDROP[0], _BACKDROP[1], size_px[1])
        return raster.shade(
            seen, screen, mesh.triangles, mesh.paint, mesh.textures, normals, _LIGHT, lifted, shadow, backdrop
        )
