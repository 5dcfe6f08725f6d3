"""The mannequin's sculpt: pale shells over a dark core, with a visor for a face and coloured palms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.humanoid import BONES, INDEX
from kinesic.mannequin.loft import Loft, Section, Surface, ball

JOINTS_M = humanoid.forward_kinematics(np.tile(quat.IDENTITY, (len(BONES), 1)))[1].astype(float)
"""(55, 3): the joints in the T-pose, in model space."""

_OTHER_SIDE = [INDEX[n.replace("left", "right") if "left" in n else n.replace("right", "left")] for n in BONES]
_OUT, _UP, _DOWN, _FORWARD = (1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)
_FINGER_RADII_M = {"Index": 0.0098, "Middle": 0.0101, "Ring": 0.0095, "Little": 0.0085}


@dataclass(frozen=True)
class Part:
    material: str
    surface: Surface
    weights: Floats
    """(V, 55): how much each bone moves each vertex."""

    def mirrored(self) -> "Part":
        return Part(self.material, self.surface.mirrored(), self.weights[:, _OTHER_SIDE])


def parts() -> list[Part]:
    left = [*_arm(), *_hand(), *_leg()]
    return [*_trunk(), *_head(), *left, *(part.mirrored() for part in left)]


def _part(material: str, surface: Surface, bone: str, *handovers: tuple[str, Sequence[float] | Floats, float]) -> Part:
    """Skin a surface to `bone`, then to each (bone, direction, half-width in metres) beyond that bone's joint."""
    weights = np.zeros((len(surface.positions_m), len(BONES)))
    weights[:, INDEX[bone]] = 1
    for child, direction, half_width_m in handovers:
        beyond_m = (surface.positions_m - _joint(child)) @ quat.normalise(np.array(direction, float))
        _hand_over(weights, child, _ramp(beyond_m, -half_width_m, half_width_m))
    return Part(material, surface, weights)


def _hand_over(weights: Floats, bone: str, share: Floats) -> None:
    weights *= 1 - share[:, None]
    weights[:, INDEX[bone]] += share


def _ramp(values: Floats, low: float, high: float) -> Floats:
    t = np.clip((values - low) / (high - low), 0, 1)
    eased: Floats = t * t * (3 - 2 * t)
    return eased


def _joint(bone: str) -> Floats:
    position_m: Floats = JOINTS_M[INDEX[bone]]
    return position_m


def _round(*rows: tuple[float, float]) -> list[Section]:
    return [(along_m, radius_m, radius_m, 0, 0) for along_m, radius_m in rows]


def _raised(surface: Surface, rise_m: Floats) -> Surface:
    return Surface(surface.positions_m + rise_m[:, None] * _UP, surface.triangles)


def _trunk() -> Iterator[Part]:
    pelvis = Loft(
        [(0.85, 0.03, 0.066, 0, -0.003), (0.9, 0.072, 0.09, 0, -0.006), (0.96, 0.128, 0.1, 0, -0.007),
         (1.01, 0.141, 0.095, 0, -0.003), (1.07, 0.121, 0.085, 0, 0.002)],
        (0.03, 0.012), squareness=2.3,
    ).surface(32, 12)  # fmt: skip
    x_m, y_m, z_m = pelvis.positions_m.T
    belt_dip_m = 0.028 * _ramp(-np.abs(x_m), -0.13, 0.01) * _ramp(z_m, -0.06, 0.06) * _ramp(y_m, 0.96, 1.07)
    yield _part("shell", _raised(pelvis, -belt_dip_m), "hips")
    waist = Loft(
        [(1.0, 0.125, 0.082, 0, 0), (1.1, 0.106, 0.077, 0, 0.004), (1.17, 0.112, 0.08, 0, 0.005),
         (1.28, 0.122, 0.088, 0, 0.003)],
        (0.01, 0.01), squareness=2.25,
    )  # fmt: skip
    yield _part("core", waist.surface(32, 12, 2), "hips", ("spine", _UP, 0.06), ("chest", _UP, 0.06))
    chest = Loft(
        [(1.165, 0.119, 0.088, 0, 0.005), (1.24, 0.134, 0.101, 0, 0.005), (1.32, 0.145, 0.108, 0, 0.002),
         (1.39, 0.146, 0.097, 0, -0.006), (1.435, 0.138, 0.077, 0, -0.014), (1.463, 0.108, 0.062, 0, -0.019),
         (1.487, 0.06, 0.052, 0, -0.021)],
        (0.012, 0.006), squareness=2.4,
    )  # fmt: skip
    ribs = chest.surface(48, 24, 3)
    x_m, y_m, z_m = ribs.positions_m.T
    # The hem arches in front like a rib cage, and the collar dips.
    arch_m = 0.05 * _ramp(-np.abs(x_m), -0.125, 0.01) * _ramp(z_m, -0.06, 0.06) * _ramp(-y_m, -1.33, -1.165)
    dip_m = 0.016 * _ramp(z_m, -0.04, 0.05) * _ramp(y_m, 1.42, 1.49)
    for material, surface in (
        ("shell", _raised(ribs, arch_m - dip_m)),
        ("core", chest.patch((1.365, 0), (0.02, 0.138), 0.0015)),
        ("accent", chest.patch((1.365, 0), (0.013, 0.09), 0.003)),
    ):
        part = _part(material, surface, "spine", ("chest", _UP, 0.06), ("upperChest", _UP, 0.07))
        x_m, y_m, _ = surface.positions_m.T
        for bone, sign in (("leftShoulder", 1), ("rightShoulder", -1)):
            _hand_over(part.weights, bone, _ramp(sign * x_m, 0.03, 0.15) * _ramp(y_m, 1.26, 1.41))
        yield part
    neck = Loft(
        [(1.44, 0.056, 0.054, 0, -0.021), (1.51, 0.041, 0.043, 0, -0.015), (1.61, 0.043, 0.045, 0, -0.005)],
        (0.01, 0.02),
    )
    yield _part("core", neck.surface(20, 8, 2), "upperChest", ("neck", _UP, 0.03), ("head", _UP, 0.03))


def _head() -> Iterator[Part]:
    skull = Loft(
        [(1.518, 0.054, 0.056, 0, 0.04), (1.565, 0.069, 0.079, 0, 0.021), (1.615, 0.08, 0.095, 0, 0.008),
         (1.665, 0.085, 0.1, 0, 0.003), (1.755, 0.085, 0.099, 0, 0)],
        (0.05, 0.085), squareness=2.15,
    )  # fmt: skip
    yield _part("shell", skull.surface(36, 9, 7), "head")
    yield _part("visor", skull.patch((1.634, 0), (0.043, 0.98), 0.002, 2.9, 48, 7), "head")
    for sign in (1, -1):
        yield _part("light", skull.patch((1.638, sign * 0.37), (0.0155, 0.115), 0.0038, 2.3, 20, 2), "head")
        yield _part("core", skull.patch((1.632, sign * 1.66), (0.024, 0.25), 0.005), "head")
        yield _part("accent", skull.patch((1.632, sign * 1.66), (0.012, 0.125), 0.007, around=16, rings=1), "head")


def _arm() -> Iterator[Part]:
    shoulder_m, elbow_m = _joint("leftUpperArm"), _joint("leftLowerArm")
    socket = Loft(_round((-0.075, 0.056), (-0.012, 0.056)), (0.03, 0.022), shoulder_m - (0, 0.008, 0), _OUT)
    yield _part("core", socket.surface(24, 2), "leftShoulder")
    upper = Loft(
        _round((-0.046, 0.048), (0.03, 0.049), (0.11, 0.042), (0.18, 0.04), (0.262, 0.033)),
        (0.046, 0.012), shoulder_m, _OUT,
    )  # fmt: skip
    yield _part("shell", upper.surface(24, 8, 5), "leftUpperArm")
    yield _part("core", ball(elbow_m, 0.031), "leftLowerArm")
    lower = Loft(
        [(0.012, 0.032, 0.033, 0, 0), (0.07, 0.036, 0.039, 0, 0), (0.16, 0.026, 0.031, 0, 0),
         (0.24, 0.02, 0.025, 0, 0)],
        (0.012, 0.007), elbow_m, _OUT,
    )  # fmt: skip
    yield _part("shell", lower.surface(24), "leftLowerArm")


def _hand() -> Iterator[Part]:
    # Along an arm, a loft's side is the palm's, a quarter turn from its front.
    palmward = np.pi / 2
    yield _part("core", ball(_joint("leftHand"), 0.0205), "leftHand")
    palm = Loft(
        [(0.007, 0.018, 0.025, 0.001, 0), (0.035, 0.0175, 0.036, 0.003, 0.001), (0.07, 0.0142, 0.0415, 0.0015, 0),
         (0.1, 0.0118, 0.04, 0, 0.002)],
        (0.01, 0.014), _joint("leftHand"), _OUT, squareness=2.8,
    )  # fmt: skip
    yield _part("shell", palm.surface(28, 6), "leftHand")
    yield _part("accent", palm.patch((0.056, palmward), (0.03, 0.66), 0.0012, 3, rings=4), "leftHand")
    for finger, radius_m in _FINGER_RADII_M.items():
        yield from _digit([f"left{finger}{joint}" for joint in ("Proximal", "Intermediate", "Distal")], radius_m)
    yield from _digit([f"leftThumb{joint}" for joint in ("Metacarpal", "Proximal", "Distal")], 0.0118, 0.017)


def _digit(bones: list[str], radius_m: float, root_radius_m: float | None = None) -> Iterator[Part]:
    """Three rounded segments, which keep their shape in a fist where one skinned tube would pinch."""
    ends_m = [*map(_joint, bones), _joint(bones[-1]) + humanoid.TIPS_M[bones[-1]]]
    radii_m = [root_radius_m or radius_m * 1.1, radius_m, radius_m * 0.92, radius_m * 0.8]
    for i, bone in enumerate(bones):
        axis = ends_m[i + 1] - ends_m[i]
        length_m, near_m, far_m = float(np.linalg.norm(axis)), radii_m[i], radii_m[i + 1]
        is_tip = bone == bones[-1]
        sections = _round((-near_m, near_m), (length_m + (0.002 if is_tip else far_m * 0.8), far_m))
        segment = Loft(sections, (near_m, far_m), ends_m[i], axis, _DOWN)
        yield _part("shell", segment.surface(10, 2, 3), bone)
        if is_tip:
            pad = segment.patch((length_m * 0.55, 0), (length_m * 0.42, 0.85), 0.0005, around=12, rings=2)
            yield _part("accent", pad, bone)


def _leg() -> Iterator[Part]:
    hip_m, knee_m, ankle_m = _joint("leftUpperLeg"), _joint("leftLowerLeg"), _joint("leftFoot")
    yield _part("core", ball(hip_m + np.array([-0.007, 0.004, -0.003]), 0.072, 24), "leftUpperLeg")
    thigh = Loft(
        [(0.0, 0.068, 0.076, 0, -0.003), (0.1, 0.075, 0.083, 0, 0.002), (0.26, 0.06, 0.066, 0, 0.004),
         (0.4, 0.046, 0.049, 0, 0.001)],
        (0.03, 0.015), hip_m, _DOWN,
    ).surface(24, 10)  # fmt: skip
    x_m, y_m, _ = thigh.positions_m.T
    # Its top follows the line of the groin.
    yield _part("shell", _raised(thigh, 0.5 * (x_m - 0.085) * _ramp(y_m, 0.68, 0.92)), "leftUpperLeg")
    yield _part("core", ball(knee_m, 0.044), "leftLowerLeg")
    shin = Loft(
        [(0.018, 0.044, 0.046, 0, 0), (0.12, 0.051, 0.057, 0, -0.009), (0.28, 0.034, 0.038, 0, -0.003),
         (0.405, 0.028, 0.031, 0, 0)],
        (0.015, 0.01), knee_m, _DOWN,
    )  # fmt: skip
    yield _part("shell", shin.surface(24), "leftLowerLeg")
    yield _part("core", ball(ankle_m, 0.029), "leftFoot")
    foot = Loft(
        [(-0.055, 0.032, 0.035, 0, 0.035), (0.025, 0.036, 0.037, 0, 0.037), (0.11, 0.044, 0.023, 0, 0.023),
         (0.2, 0.04, 0.015, 0, 0.015)],
        (0.03, 0.04), ankle_m * (1, 0, 1), _FORWARD, _UP, 2.7,
    )  # fmt: skip
    yield _part("shell", foot.surface(), "leftFoot", ("leftToes", _FORWARD, 0.02))
