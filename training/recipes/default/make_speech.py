"""Make the speech that the default pack is paired with, or the demo's sample line.

    python make_speech.py OUT [--recordings FOLDER]
    python make_speech.py server/kinesic_server/sample --sample

OUT gets like-named `.flac` and `.TextGrid` files whose names start with the voice. Piper (GPL) runs here as a tool;
the product never imports it.
"""

import argparse
import difflib
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output
from praatio import textgrid

from kinesic.arrays import Floats, Ints
from kinesic.audio import read_audio
from kinesic.files import replacing
from kinesic.script import parse_text
from kinesic.timing import Word
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_server.speech.word_times import fit_times

# All three were trained on public-domain recordings: LJ Speech, and LibriVox for the other two.
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# The share of the lines that each voice speaks. Cori costs several times as much to run as the others.
SHARES = {"john": 0.9, "ljspeech": 0.8, "cori": 0.12}
SAMPLE_VOICE = "cori"
SAMPLE_LINE = (
    "[wave] Hello there, and welcome to Kinesic! [me] I invent every gesture as I speak, "
    "so I never move the same way twice. What should I say next? [shrug] Who knows! That's up to [you] you. "
    "Type a line, and watch me go!"
)
RATE_HZ = 22050
HOP = 256  # Piper's durations are whole numbers of these samples.
LAG_HOPS = 4  # Spectrograms show each sound starting this much before Piper says that it does.
PAUSE_HOPS = 10  # A shorter silence is a stop consonant.
QUIET = 0.02  # Of a clause's loudest hop.
MARKS = ",.;:!?"


@dataclass(frozen=True)
class Delivery:
    """How one line is spoken."""

    synthesis: SynthesisConfig
    comma_s: float
    sentence_s: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Delivery":
        synthesis = SynthesisConfig(
            length_scale=rng.uniform(0.85, 1.25),
            noise_scale=rng.uniform(0.5, 0.85),
            noise_w_scale=rng.uniform(0.6, 1.1),
        )
        return cls(synthesis, comma_s=rng.uniform(0.08, 0.3), sentence_s=rng.uniform(0.3, 0.75))


def load_voice(name: str, seed: int) -> PiperVoice:
    """A voice with alignments, on one thread, whose noise repeats from run to run."""
    model_path, config_path = (hf_hub_download("rhasspy/piper-voices", VOICES[name] + end) for end in ("", ".json"))
    model = onnx.load(model_path)
    add_alignment_output(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(seed)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config_path).read_bytes())))


def phonemes_of(voice: PiperVoice, text: str) -> list[str]:
    return [phoneme for sentence in voice.phonemize(text) for phoneme in (*sentence, " ")][:-1]


def word_starts(voice: PiperVoice, words: Sequence[str], phonemes: list[str]) -> list[int]:
    """Each word's first phoneme. Spaces do not tell, since eSpeak runs words such as "in the" together."""
    alone = [[*phonemes_of(voice, word), " "] for word in words]
    matcher = difflib.SequenceMatcher(None, list(itertools.chain(*alone)), [*phonemes, " "], autojunk=False)
    _, _, here, _, there = zip(*matcher.get_opcodes(), strict=True)
    starts = np.cumsum([0, *map(len, alone[:-1])])
    return [round(start) for start in np.interp(starts, [0, *here], [0, *there])]


def word_spans(joins: Ints, loud: Ints) -> Floats:
    """(words, 2) starts and ends in hops, from where a clause's words meet and which of its hops are loud."""
    edges = np.array([loud[0], *joins.clip(loud[0], loud[-1]), loud[-1] + 1]) + 0.1 * np.arange(len(joins) + 2)
    spans = np.stack([edges[:-1], edges[1:]], axis=1)
    for gap in np.flatnonzero(np.diff(loud) > PAUSE_HOPS):
        before, after = loud[gap] + 1, loud[gap + 1]
        for word in np.flatnonzero((joins > before - LAG_HOPS) & (joins < after + LAG_HOPS))[:1]:
            if spans[word, 0] < before and after < spans[word + 1, 1]:
                spans[word, 1], spans[word + 1, 0] = before, after
    return spans


def speak_sentence(
    voice: PiperVoice, words: Sequence[str], synthesis: SynthesisConfig
) -> Iterator[tuple[Floats, list[Word]]]:
    """One sentence in one breath, cut into clauses: each one's audio, and its words timed from its own start."""
    phonemes = phonemes_of(voice, " ".join(words))
    audio, samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), synthesis, include_alignments=True)
    assert samples is not None  # `load_voice` added the output.
    # The ids run: start, blank, then each phoneme and a blank. A blank is the glide between its two neighbours.
    onsets = np.cumsum(samples)[1::2] - samples[1::2] // 2
    starts = np.maximum(onsets[word_starts(voice, words, phonemes)] // HOP - LAG_HOPS, 0)
    edges = np.append(starts, len(audio) // HOP)
    level = audio[: len(audio) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    first, cut = 0, 0
    for last, word in enumerate(words, 1):
        if last < len(words) and word[-1] not in MARKS:
            continue
        end = edges[-1]
        if last < len(words):
            low = max(edges[last - 1] + 1, edges[last] - 2 * LAG_HOPS)
            end = low + level[low : max(low, edges[last]) + LAG_HOPS].argmin()
        loud = cut + np.flatnonzero(level[cut:end] > QUIET * level[cut:end].max())
        spans = word_spans(edges[first + 1 : last], loud)
        clause = audio[cut * HOP : end * HOP].copy()
        fade = np.linspace(0, 1, HOP // 2)
        clause[: len(fade)] *= fade
        clause[-len(fade) :] *= fade[::-1]
        times_s = ((spans - cut) * HOP / RATE_HZ).tolist()
        yield clause, [Word(text, *span) for text, span in zip(words[first:last], times_s, strict=True)]
        first, cut = last, end


def speak(voice: PiperVoice, line: str, delivery: Delivery, rng: np.random.Generator) -> tuple[Floats, list[Word]]:
    """A line's audio, with pauses of varied length after its clauses and sentences, and its timed words."""
    pieces: list[Floats] = [np.zeros(round(0.05 * RATE_HZ))]
    timed: list[Word] = []
    for sentence in re.split(r"(?<=[.!?])\s+", line):
        for clause, words in speak_sentence(voice, sentence.split(), delivery.synthesis):
            offset_s = sum(map(len, pieces)) / RATE_HZ
            timed += [Word(word.text, word.start_s + offset_s, word.end_s + offset_s) for word in words]
            pause_s = delivery.sentence_s * rng.lognormal(0, 0.35)
            if words[-1].text[-1] in ",;:":
                pause_s = delivery.comma_s * rng.lognormal(0, 0.6) * (rng.random() < 0.7)
            pieces += [clause, np.zeros(HOP + round(pause_s * RATE_HZ))]
    audio = np.concatenate([*pieces[:-1], np.zeros(round(0.1 * RATE_HZ))])
    return 0.9 * audio / np.abs(audio).max(), timed


def write_take(stem: Path, audio: Floats, rate_hz: int, words: Sequence[Word]) -> None:
    grid = textgrid.Textgrid()
    intervals = [(word.start_s, word.end_s, word.text) for word in words]
    grid.addTier(textgrid.IntervalTier("words", intervals, 0, len(audio) / rate_hz))
    with replacing(stem.with_suffix(".TextGrid")) as scratch:
        grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True)
    with replacing(stem.with_suffix(".flac")) as scratch:
        soundfile.write(scratch, audio, rate_hz)


def make_dialogue(out: Path, seed: int) -> None:
    text = Path(__file__).with_name("dialogue.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    rng = np.random.default_rng(seed)
    # Each voice takes up where the last left off, so that every line is spoken before any is repeated.
    order = itertools.cycle(rng.permutation(len(lines)).tolist())
    for name, share in SHARES.items():
        voice = load_voice(name, seed)
        seconds = 0.0
        for index in itertools.islice(order, round(share * len(lines))):
            audio, words = speak(voice, lines[index], Delivery.random(rng), rng)
            write_take(out / f"{name}_{index:03d}", audio, RATE_HZ, words)
            seconds += len(audio) / RATE_HZ
        print(f"{name}: {seconds / 60:.1f} min", flush=True)


def add_recordings(out: Path, folder: Path) -> None:
    """Real speech, from like-named `.wav` and `.txt` files, with word times fitted to its loudness."""
    paths = sorted(folder.glob("*.wav"))
    if not paths:
        raise SystemExit(f"{folder} has no .wav files")
    for path in paths:
        audio, rate_hz = read_audio(path)
        words = parse_text(path.with_suffix(".txt").read_text(encoding="utf-8")).words
        timed = fit_times(words, prosody_of(audio, rate_hz)[:, LOUDNESS])
        # The last frame may reach past the last sample.
        audio = np.pad(audio, (0, rate_hz // 10))
        write_take(out / f"recorded_{path.stem}", audio, rate_hz, timed)


def make_sample(out: Path, seed: int) -> None:
    delivery = Delivery(SynthesisConfig(length_scale=1.0), comma_s=0.06, sentence_s=0.25)
    line = " ".join(parse_text(SAMPLE_LINE).words).replace("Kinesic", "Kinneecic")  # As eSpeak must see it spelled.
    audio, _ = speak(load_voice(SAMPLE_VOICE, seed), line, delivery, np.random.default_rng(seed))
    with replacing(out / "line.ogg") as scratch:
        soundfile.write(scratch, np.pad(audio, (RATE_HZ // 3, 0)), RATE_HZ, compression_level=0.5)
    with replacing(out / "line.txt") as scratch:
        scratch.write_text(SAMPLE_LINE + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--recordings", type=Path, help="also take the .wav and .txt pairs in this folder")
    parser.add_argument("--sample", action="store_true", help="make only the demo's line.ogg and line.txt")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.sample:
        make_sample(arguments.out, arguments.seed)
        return
    if arguments.recordings:
        add_recordings(arguments.out, arguments.recordings)
    make_dialogue(arguments.out, arguments.seed)


if __name__ == "__main__":
    main()
