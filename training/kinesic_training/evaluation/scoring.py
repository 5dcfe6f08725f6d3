"""One run's figures, gathered take by take."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kinesic.arrays import Floats
from kinesic.humanoid import FPS
from kinesic_server import angles
from kinesic_training import figures
from kinesic_training.evaluation import silhouettes, statistics
from kinesic_training.evaluation.statistics import Encoder, Moments
from kinesic_training.evaluation.systems import Output
from kinesic_training.paper.losses import paper_losses
from kinesic_training.pose.postures import keypoints_of, middles


@dataclass(frozen=True)
class Figure:
    title: str
    meaning: str
    decimals: int = 2


FIGURES = {
    "qom": Figure("QoM", "Quantity of motion: the area that the silhouette left in the last second, over its own."),
    "qom_similarity": Figure("S QoM", "The likeness of its distribution to the real one, from 0 to 1."),
    "hand_speed": Figure("Hand speed", "Both hands' speeds summed, as seen from the front at 5 fps, in m/s."),
    "hand_speed_similarity": Figure("S speed", "The likeness of its distribution to the real one, from 0 to 1."),
    "euler_loss": Figure("Euler", "The Transformer paper's loss on joint angles, against the ground truth.", 3),
    "pose_loss": Figure("Pose", "Its loss on joint positions.", 4),
    "affective_loss": Figure("Affective", "Its loss on 15 angles and ratios of the upper body.", 3),
    "fgd": Figure("FGD", "Fréchet gesture distance from the ground truth, over seconds of arm motion, in m.", 3),
    "jerk": Figure("Jerk", "The wrists' mean jerk in m/s³. Too much is jitter, and too little is floating.", 0),
    "diversity": Figure("Diversity", "The RMS distance between any two seconds of its arm motion, in m."),
    "between_seeds": Figure("Between seeds", "The same, between two samples for the same moment of speech."),
    "matched": Figure("Matched", "The correlation of wrist speed with the loudness of the take's speech."),
    "mismatched": Figure("Mismatched", "The same with the speech shifted by 3 s or more: what chance gives."),
    "matched_wins": Figure("Wins", "The share of those shifts that the matched speech beats. Chance gives 0.5."),
}


class Scores:
    def __init__(self) -> None:
        self.windows = Moments()
        self._samples: dict[str, list[Floats]] = defaultdict(list)
        self._means: dict[str, list[tuple[float, int]]] = defaultdict(list)

    def add_keypoints(self, keypoints: Floats) -> None:
        """(frames, 8, 2), five a second."""
        points_m = silhouettes.framed(keypoints)
        self._samples["qom"].append(silhouettes.quantity_of_motion(points_m))
        self._samples["hand_speed"].append(silhouettes.hand_speed_m_per_s(points_m))

    def add(self, output: Output, real: Floats, level: Floats) -> None:
        """`real` is the take's (frames, 75) poses, if it has any, and `level` the (frames,) loudness of its speech."""
        rotations = output.rotations[: len(level)]
        frames = len(rotations)
        self.add_keypoints(keypoints_of(angles.from_rotations(rotations[middles(frames)])))
        self.windows.add(windows := statistics.arm_windows(rotations))
        jerk = np.linalg.norm(np.diff(figures.wrists_m(rotations), 3, axis=0), axis=-1).mean() * FPS**3
        found = {"jerk": float(jerk)}
        if output.again is not None:
            apart = windows - statistics.arm_windows(output.again[:frames])
            found["between_seeds"] = float(np.sqrt((apart**2).sum(axis=1).mean()))
        if coupling := statistics.coupling(figures.wrist_speed_m_per_s(rotations), level):
            found |= zip(("matched", "mismatched", "matched_wins"), coupling, strict=True)
        if len(real):
            losses = paper_losses(rotations, angles.to_rotations(real[:frames]))
            found |= {name + "_loss": loss for name, loss in losses.items()}
        for name, value in found.items():
            self._means[name].append((value, frames))

    def sample(self, name: str) -> Floats:
        return np.concatenate(self._samples[name])

    def figures(self, truth: "Scores", encoder: Encoder | None) -> dict[str, float]:
        """Those of `FIGURES` that the takes allow."""
        found = {}
        for name, pairs in self._means.items():
            values, frames = zip(*pairs, strict=True)
            found[name] = float(np.average(values, weights=frames))
        for name in self._samples:
            found[name] = float(self.sample(name).mean())
            found[name + "_similarity"] = statistics.similarity(self.sample(name), truth.sample(name))
        if self.windows.count:
            found["diversity"] = self.windows.spread
            if encoder and truth.windows.count:
                found["fgd"] = encoder.frechet_distance(self.windows, truth.windows)
        return {name: found[name] for name in FIGURES if name in found}
