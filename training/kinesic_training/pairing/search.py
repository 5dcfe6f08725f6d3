"""Walking the motion graph so that strokes land on accents.

At each accent the walk weighs every movement that could follow, alone or as the preparation for its own successor,
against holding still. It looks no further ahead than the network will, so its choices can be learned.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from kinesic.arrays import Floats, Ints
from kinesic_server import angles
from kinesic_server.graphs import PATIENCE_STEPS, STEP_FRAMES, WINDOW_FRAMES
from kinesic_training.accents import STROKE_LEAD_FRAMES, find_accents, voiced_frames
from kinesic_training.authoring.posing import REST
from kinesic_training.authoring.timeline import smooth_step
from kinesic_training.movements import ARMS
from kinesic_training.pairing.graph import MotionGraph

_SHORTEST, _RETRACTION = 8, 28
"""Frames that a movement takes."""
_EARLIEST = 19
"""Frames before its accent that a preparation may start."""
_PATIENCE = PATIENCE_STEPS * STEP_FRAMES
_OVERLAP = 0.1
"""The share of a movement that is still to go when the next may start."""
_FASTEST_M_PER_FRAME = 0.06
_DRIFT_M_PER_FRAME = 0.006
_JOIN_M = 0.11
_CHANCE = 0.45
_PLENTY = 2000


class _Walk:
    def __init__(self, graph: MotionGraph, frames: int, random: np.random.Generator, uses: Floats) -> None:
        self.graph, self.random, self.uses = graph, random, uses
        self.pose = REST.copy()
        self.free_frame = 0.0
        self.resting = True
        self.velocity = np.zeros((frames, angles.SIZE), np.float32)
        self._recent = np.zeros(len(uses))
        self._last_stroke = -100

    def stroke(self, accent: int, strength: float) -> None:
        """Put the best stroke on an accent, unless holding is better."""
        graph, centre = self.graph, accent - STROKE_LEAD_FRAMES
        room = centre - max(self.free_frame, accent - _EARLIEST)
        nodes, gap_m = graph.near(self.pose)
        # Counted from the nearest way on, so that a pose with no close neighbour is not a dead end.
        entry = (gap_m**2 - 0.8 * gap_m.min() ** 2) / _JOIN_M**2 + self._price(nodes)
        # Sparse accents get larger strokes than a quick run of them, which gets beats.
        wanted_m = 0.14 + 0.135 * strength + 0.3 * np.clip((centre - self._last_stroke - 12) / 18, 0, 1)
        ease = 1.08 + 0.6 * (wanted_m - 0.23)
        # With no time to spare, as at the start of a line, the hands set off now and are a little late.
        least = np.maximum(_SHORTEST, 1.875 * (graph.farthest_m[nodes] + gap_m / 2) / _FASTEST_M_PER_FRAME)
        alone = np.maximum(np.minimum(ease * graph.duration[nodes].clip(max=15), 2 * room), least)
        late = np.maximum(alone / 2 - room, 0)
        alone_cost = entry + self._fit(nodes, alone, wanted_m) + late * (0.05 if self.resting else 0.8)
        alone_cost += 0.45 * (1 - graph.emphasis[nodes])

        strokes = graph.successor[nodes]
        stroke = np.maximum(
            ease * graph.duration[strokes].clip(_SHORTEST, 13), 1.875 * graph.farthest_m[strokes] / _FASTEST_M_PER_FRAME
        )
        lift = np.minimum(1.2 * graph.duration[nodes], (room - stroke / 2) / (1 - 2 * _OVERLAP))
        # A preparation that is as fast as its stroke reads as a stroke of its own, off the beat.
        haste = graph.size_m[nodes] / np.maximum(lift, 1) / (graph.size_m[strokes] / stroke)
        prepared_cost = entry + self._fit(strokes, stroke, wanted_m) + 4 * np.maximum(haste - 0.58, 0)
        prepared_cost += 0.9 * (1 - graph.emphasis[strokes]) + 0.5 * np.maximum(graph.emphasis[nodes], 0) - 0.6
        prepared_cost[(strokes < 0) | (lift < least)] = np.inf

        costs = np.concatenate([alone_cost, prepared_cost]) - _CHANCE * self.random.gumbel(size=2 * len(nodes))
        prepared, best = divmod(int(costs.argmin()), len(nodes))
        # Among few movements even the best fits badly, and a speaker who waited for a good one would stand still.
        scarcity = 4 * max(np.log(_PLENTY / len(self.uses)), 0)
        if costs.min() > 2 + 8 * (strength - 0.25) + 3 * self.resting + scarcity:
            return
        self._last_stroke = centre
        if prepared:
            self._lay(nodes[best], centre - stroke[best] / 2 - (0.5 - 2 * _OVERLAP) * lift[best], lift[best])
            self._lay(strokes[best], centre, stroke[best])
        else:
            self._lay(nodes[best], centre + late[best], alone[best])

    def relax(self) -> None:
        """Let a hold drift, as a held pose does."""
        nodes, gap_m = self.graph.near(self.pose)
        way_m = self.graph.size_m[nodes] + 0.4 * gap_m
        costs = (gap_m / _JOIN_M) ** 2 + 4 * np.log(way_m / 0.085) ** 2 + (15 / self.graph.duration[nodes]) ** 2
        best = (costs + self._price(nodes) - _CHANCE * self.random.gumbel(size=len(nodes))).argmin()
        if costs[best] < 4.5 and way_m[best] < 0.13:
            duration = np.clip(1.875 * way_m[best] / _DRIFT_M_PER_FRAME, 18, _RETRACTION)
            self._lay(nodes[best], self.free_frame + 0.4 * duration, duration)
            self.free_frame -= 0.6 * duration

    def retract(self, frame: int) -> None:
        if not self.resting:
            start = max(frame, round(self.free_frame))
            self._add(start, smooth_step(np.arange(_RETRACTION + 1) / _RETRACTION)[:, None] * (REST - self.pose))
            self.pose, self.free_frame, self.resting = REST.copy(), start + _RETRACTION * 0.6, True

    def _price(self, nodes: Ints) -> Floats:
        """Movements cost more the more they have been used, above all within this take."""
        share = (self.uses[nodes] + 5) / (self.uses.mean() + 5) / self.graph.weight[nodes]
        price: Floats = 0.6 * np.log(share) + 1.5 * (self._recent[nodes] + self.graph.ends_limp[nodes])
        return price

    def _fit(self, nodes: Ints, duration: Floats, wanted_m: float) -> Floats:
        """The cost of movements as strokes: for being the wrong size, warped in time, or a drop of the hands."""
        graph = self.graph
        cost: Floats = (
            3 * np.log(graph.size_m[nodes] / wanted_m) ** 2 + 2 * np.log(duration / graph.duration[nodes]) ** 2
        )
        cost += 1.5 * ~graph.ends_raised[nodes]
        return cost

    def _lay(self, node: int, centre: float, duration: float) -> None:
        """Play a movement with its middle at frame `centre`. The jump to its first pose is spread over it."""
        graph, first, last = self.graph, self.graph.first[node], self.graph.last[node]
        frames = np.arange(int(np.floor(centre - 0.75 * duration)), int(centre + 0.75 * duration) + 2)
        progress = (frames - centre) / duration
        # A movement may have been cut while still under way, so its time slows to a stop at both ends.
        extent = np.minimum(
            np.where(progress < 0, graph.middle[node] - first, last - graph.middle[node]), graph.duration[node] / 2
        )
        share = np.clip(progress * graph.duration[node] / extent, -1.5, 1.5)
        at = graph.middle[node] + extent * (share - 4 / 27 * share**3)
        before = np.minimum(at.astype(int), last - 1)
        path = graph.poses[before] + (at - before)[:, None] * (graph.poses[before + 1] - graph.poses[before])
        path -= path[0]
        target = graph.poses[last].copy()
        # An arm that takes no part stays where it is, which recombines the two arms of different clips.
        if graph.moves[node].sum() == 1:
            idle = graph.moves[node].argmin()
            angles.arms(target)[idle], angles.arms(path)[:, idle] = angles.arms(self.pose)[idle], 0
        path[:, : ARMS.start] = 0
        self._add(frames[0], path + smooth_step(progress + 0.5)[:, None] * (target - self.pose - path[-1]))
        self.pose, self.free_frame, self.resting = target, centre + (0.5 - _OVERLAP) * duration, False
        self.uses[node] += 1
        self._recent[node] += 1

    def _add(self, first_frame: int, path: Floats) -> None:
        frames = np.arange(first_frame + 1, first_frame + len(path))
        inside = frames < len(self.velocity)
        np.add.at(self.velocity, frames[inside].clip(1), np.diff(path, axis=0)[inside])


def walk(graph: MotionGraph, prosody: Floats, random: np.random.Generator, uses: Floats) -> Floats:
    """(frames, 75) poses for (frames, 3) prosody, from rest. `uses` counts each movement's use over all takes."""
    state = _Walk(graph, len(prosody), random, uses)
    accents, strengths = find_accents(prosody)
    voiced = voiced_frames(prosody)
    silences = voiced[np.diff(voiced, append=2**30) > _PATIENCE + WINDOW_FRAMES] + _PATIENCE
    upcoming = np.append(accents[1:], 2**30)
    for accent, strength, following in zip(accents, strengths, upcoming, strict=True):
        state.stroke(accent, strength)
        if not state.resting and following - state.free_frame > 17:
            state.relax()
        for frame in silences[(accent < silences) & (silences < following)][:1]:
            state.retract(frame)
    poses: Floats = REST + np.cumsum(gaussian_filter1d(state.velocity, 0.6, axis=0), axis=0)
    return poses
