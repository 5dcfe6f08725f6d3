"""From a folder of clips and a folder of speech to a paired corpus."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr
from rich.progress import track

from kinesic.arrays import Floats
from kinesic.audio import AUDIO_SUFFIXES
from kinesic.humanoid import FPS
from kinesic.motion_files import MOTION_SUFFIXES, distinct_takes, read_motions
from kinesic.rig.mapping import bone_map_in
from kinesic_server import angles, pack
from kinesic_server.speech.prosody import prosody_of
from kinesic_training.authoring.phrases import improvise
from kinesic_training.corpus import INDEX_FILE, SAMPLE_RATE, Corpus, Take
from kinesic_training.folders import check_replaceable
from kinesic_training.pairing import head
from kinesic_training.pairing.clips import Source, in_gesture_space, source_of
from kinesic_training.pairing.graph import MotionGraph
from kinesic_training.pairing.search import walk
from kinesic_training.pairing.speech import Recording, compose, read_recordings
from kinesic_training.recipe import Recipe, find_files

AUTHORED = pack.Source(
    name="Key poses, hand shapes and talk phrases", licence="Apache-2.0", credit="Kinesic", commercial_use=True
)
_TAKE_S = 25
_HELD_OUT_EVERY = 20


class Pairer:
    def __init__(self, recipe: Recipe, clips: Path) -> None:
        self._nod_deg = recipe.pairing.nod_deg
        self._random = np.random.default_rng([recipe.seed, 0])
        talk: list[Source] = []
        self._idles: list[Floats] = []
        bone_map = bone_map_in(clips)
        for group in recipe.clips:
            paths = distinct_takes(find_files(group, clips, MOTION_SUFFIXES))
            sources = [source_of(clip, group) for path in paths for clip in read_motions(path, bone_map).values()]
            if group.role == "talk":
                talk += sources
            else:
                self._idles += [source.poses for source in sources]
        authored_frames = 0
        while authored_frames < recipe.pairing.authored_minutes * 60 * FPS:
            poses = improvise(self._random)
            talk.append(Source(poses, in_gesture_space(poses), 1))
            authored_frames += len(poses)
        self.graph = MotionGraph(talk)
        self.uses = np.zeros(len(self.graph.first))

    def motion_for(self, prosody: Floats) -> Floats:
        """(frames, 75) poses for (frames, 3) prosody."""
        poses = walk(self.graph, prosody, self._random, self.uses)
        poses[:, angles.TRUNK] += head.sway(self._idles, len(poses), self._random)
        poses[:, angles.TRUNK] += head.glances(prosody, self._random)
        poses[:, angles.TRUNK] += head.nods(prosody, self._nod_deg, self._random)
        return angles.within_limits(poses)


def pair(recipe: Recipe, clips: Path, speech: Path, output: Path) -> Corpus:
    check_replaceable(output, INDEX_FILE)
    voices = [read_recordings(find_files(group, speech, AUDIO_SUFFIXES)) for group in recipe.speech]
    sources = [recipe.source_of(group, clips) for group in recipe.clips]
    sources += [*(recipe.source_of(group, speech) for group in recipe.speech), AUTHORED]
    return Corpus.write(output, _takes(recipe, Pairer(recipe, clips), voices), pack.distinct(sources), synthetic=True)


def _takes(recipe: Recipe, pairer: Pairer, voices: Sequence[Sequence[Recording]]) -> Iterator[Take]:
    random = np.random.default_rng([recipe.seed, 1])
    weights = np.array([group.weight for group in recipe.speech])
    frames = 0
    for minute in track(range(1, int(np.ceil(recipe.pairing.hours * 60)) + 1), "Pairing"):
        while frames < minute * 60 * FPS:
            voice = voices[random.choice(len(voices), p=weights / weights.sum())]
            spare = voice[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
            held_out = bool(spare) and minute % (2 * _HELD_OUT_EVERY) == 0
            recordings = spare if held_out else [one for at, one in enumerate(voice, 1) if at % _HELD_OUT_EVERY]
            # Most game dialogue is one short line from rest, so many takes are too.
            samples, rate, words = compose(recordings, _TAKE_S if random.random() < 0.6 else 3, random)
            prosody = prosody_of(samples, rate)
            kept = soxr.resample(samples, rate, SAMPLE_RATE) if minute <= recipe.pairing.audio_hours * 60 else None
            frames += len(prosody)
            yield Take(prosody, words, pairer.motion_for(prosody), "validation" if held_out else "train", samples=kept)
