"""From a folder of recordings to a corpus, one take in memory at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kinesic.errors import InputError
from kinesic.rig.mapping import BoneMap
from kinesic_server.pack import Source
from kinesic_training.corpus import INDEX_FILE, SPLITS, Corpus, Split
from kinesic_training.folders import check_replaceable
from kinesic_training.preparing import sheet
from kinesic_training.preparing.finding import find
from kinesic_training.preparing.reading import Findings, read_take
from kinesic_training.preparing.splitting import choose_splits

REPORT_FILE, SHEET_FILE = "report.json", "contact_sheet.png"
_REPORT_VERSION = 1
_MISMATCH_S = 0.25


@dataclass(frozen=True)
class Options:
    held_out: Mapping[Split, Sequence[str]] = field(default_factory=dict)
    """Patterns of take names."""
    seed: int = 0
    source: Source | None = None
    """Of the takes that are from no known corpus."""
    bone_map: BoneMap | None = None
    keypoint_fps: float | None = None


def prepare(folder: Path, output: Path, options: Options, say: Callable[[str], None]) -> Corpus:
    if folder.resolve().is_relative_to(output.resolve()):
        raise InputError(f"writing {output} would replace the recordings in it: choose another folder")
    check_replaceable(output, INDEX_FILE)
    recordings, skipped = find(folder)
    for name, reason in skipped.items():
        say(f"skipped {name}: {reason}")
    if not recordings:
        raise InputError(f"{folder} has no motion file with audio of the same name, such as take1.bvh and take1.wav")
    splits = choose_splits(recordings, options.held_out, options.seed)
    own = options.source or Source(name=folder.resolve().name, licence="not stated")
    kept: list[Findings] = []
    with Corpus.writing(output, [], synthetic=False) as corpus:
        for recording, split in zip(recordings, splits, strict=True):
            try:
                take, found = read_take(recording, split, options.bone_map, options.keypoint_fps)
            except InputError as error:
                skipped[recording.name] = str(error)
                say(f"skipped {recording.name}: {error}")
                continue
            corpus.append(take)
            kept.append(found)
            say(f"{found.name}: {', '.join(_remarks(found))}")
            if (source := recording.origin.source or own) not in corpus.index.sources:
                corpus.index.sources.append(source)
        if not kept:
            raise InputError(f"none of the takes in {folder} can be used")
        minutes = {split: round(sum(f.seconds for f in kept if f.split == split) / 60, 2) for split in SPLITS}
        report = {"version": _REPORT_VERSION, "minutes": minutes, "takes": list(map(asdict, kept)), "skipped": skipped}
        (corpus.folder / REPORT_FILE).write_text(json.dumps(report, indent=1), "utf-8")
        sheet.draw(corpus).save(corpus.folder / SHEET_FILE)
    for source in corpus.index.sources:
        say(f"source: {source.name} ({source.licence}){'' if source.commercial_use else ', not for commercial use'}")
    shares = ", ".join(f"{length:.1f} {split}" for split, length in minutes.items())
    say(f"{output}: {len(kept)} takes, {sum(minutes.values()):.1f} minutes ({shares}); {len(skipped)} skipped")
    say(f"Look at {output / SHEET_FILE} before you train.")
    return Corpus.open(output)


def _remarks(found: Findings) -> Iterator[str]:
    yield f"{found.seconds:.1f} s, {found.split}"
    yield f"{found.words} words{' (aligned to the audio)' * found.words_aligned}" if found.words else "no transcript"
    if abs(found.motion_s - found.audio_s) > _MISMATCH_S:
        yield f"lengths differ (motion {found.motion_s:.1f} s, audio {found.audio_s:.1f} s)"
    if found.unmapped_bones:
        yield f"unmapped: {' '.join(found.unmapped_bones)}"
    if found.glitches_s:
        yield f"glitches: {len(found.glitches_s)} (the first at {found.glitches_s[0]:.1f} s)"
    if found.keypoint_fps:
        yield f"keypoints at {found.keypoint_fps:.2f} fps with {found.lost_joints:.0%} lost"
