"""The default pack's named gestures: those written as key poses, and more variants cut from mocap."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinesic.clip import Clip
from kinesic.humanoid import FPS
from kinesic_server import angles
from kinesic_server.gestures.captured import captured, upper_body
from kinesic_server.gestures.curves import sample
from kinesic_server.gestures.library import Library
from kinesic_server.gestures.variant import Variant
from kinesic_training.authoring import named_showing, named_social
from kinesic_training.authoring.hands import SHAPES, SIGNS
from kinesic_training.authoring.posing import REST


@dataclass(frozen=True)
class _Cut:
    """Part of a Microsoft Rocketbox take (MIT). They are acted for crowds, so most are slow for conversation."""

    gesture: str
    take: str
    start_s: float
    stroke_s: float
    end_s: float
    speed: float
    hands_needed: int = 0
    trunk_only: bool = False


_CUTS = (
    _Cut("nod", "f_gestic_listen_accept_02", 0.1, 0.6, 1.7, 1.25, trunk_only=True),
    _Cut("nod", "m_gestic_listen_accept_02", 0.15, 0.85, 2.0, 1.6, trunk_only=True),
    _Cut("shake", "f_gestic_listen_deny_02", 0.2, 0.8, 2.2, 1.45, trunk_only=True),
    _Cut("shake", "f_gestic_listen_deny_03", 0.35, 0.65, 1.8, 0.9, trunk_only=True),
    _Cut("shrug", "f_gestic_shrug_02", 1.0, 1.85, 3.4, 1.55),
    _Cut("shrug", "m_gestic_shrug_02", 0.8, 1.45, 2.8, 1.3),
    _Cut("clap", "m_claphands_01", 0.0, 0.6, 1.7, 1.1, hands_needed=2),
)


def named_gestures(mocap: Path | None) -> Library:
    """Every gesture has a written variant. `mocap` is a folder that may hold the takes for more, in `rocketbox/`."""
    gestures = {write.__name__: list(write()) for write in (*named_social.GESTURES, *named_showing.GESTURES)}
    for cut in _CUTS:
        if mocap is not None and (path := mocap / "rocketbox" / f"{cut.take}.bvh").exists():
            gestures[cut.gesture].append(_variant(Clip.load(path), cut))
    return Library(gestures, REST, SHAPES | SIGNS)


def _variant(take: Clip, cut: _Cut) -> Variant:
    poses = sample(upper_body(take.rotations), np.arange(cut.start_s * FPS, cut.end_s * FPS, cut.speed))
    if cut.trunk_only:
        angles.arms(poses)[:] = angles.arms(REST)
    variant = captured(
        Clip(angles.to_rotations(poses)), REST, SHAPES, stroke_s=(cut.stroke_s - cut.start_s) / cut.speed
    )
    return replace(variant, hands_needed=cut.hands_needed)
