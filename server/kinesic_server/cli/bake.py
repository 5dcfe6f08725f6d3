"""`kinesic bake`. What is slow to import waits until the command runs, so that `--help` stays quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinesic.errors import InputError
from kinesic_server.cli import options

if TYPE_CHECKING:
    from collections.abc import Iterator

    from kinesic_server.baking.batch import Outcome
    from kinesic_server.baking.dialogue import Dialogue

_LINE, _GAME, _DIRECTION, _OUTPUT, _MODEL = "One line", "Many lines", "Direction", "Output", "Options"


def _option(panel: str, text: str, *names: str, low: float | None = None, high: float | None = None) -> object:
    return typer.Option(*names, help=text, rich_help_panel=panel, min=low, max=high)


def bake(
    output: Annotated[
        Path, _option(_OUTPUT, "A .bvh, .glb, .npz, .mp4 or .kinesic file; for SOURCE, a folder.", "--output", "-o")
    ],
    source: Annotated[Path | None, typer.Argument(help="A dialogue spreadsheet (CSV) or a folder of lines.")] = None,
    audio: Annotated[Path | None, _option(_LINE, "The speech: WAV, FLAC, MP3 or Ogg.")] = None,
    text: Annotated[str | None, _option(_LINE, "What is said, with any gesture tags.")] = None,
    words: Annotated[
        Path | None, _option(_LINE, "Word times: TextGrid, SRT, VTT, TSV, or a TTS service's JSON.")
    ] = None,
    file_format: Annotated[str | None, _option(_GAME, "By default kinesic, or glb with an avatar.", "--format")] = None,
    speaker: Annotated[str | None, _option(_GAME, "Bake only this speaker's rows.")] = None,
    seed: Annotated[int, _option(_DIRECTION, "Another seed gives another performance.", low=0, high=2**32 - 1)] = 0,
    style: Annotated[
        str, _option(_DIRECTION, "neutral, calm, excited, angry, sad, confident, nervous or formal.")
    ] = "neutral",
    intensity: Annotated[float, _option(_DIRECTION, "From 0 (still) to 2.")] = 1.0,
    valence: Annotated[float, _option(_DIRECTION, "From -1 (unhappy) to 1, added to the style's.")] = 0.0,
    arousal: Annotated[float, _option(_DIRECTION, "From -1 (drowsy) to 1, added to the style's.")] = 0.0,
    dominance: Annotated[float, _option(_DIRECTION, "From -1 (meek) to 1, added to the style's.")] = 0.0,
    handedness: Annotated[str, _option(_DIRECTION, "right, left or both.")] = "right",
    busy_hand: Annotated[str | None, _option(_DIRECTION, "A hand that holds something: left, right or both.")] = None,
    ban: Annotated[list[str] | None, _option(_DIRECTION, "A named gesture never to make. May be repeated.")] = None,
    auto_gestures: Annotated[bool, _option(_DIRECTION, "Let the words choose named gestures without a tag.")] = True,
    gestures: options.Gestures = None,
    avatar: Annotated[Path | None, _option(_OUTPUT, "Your rig, as glTF, VRM or FBX, for .glb, .bvh and .mp4.")] = None,
    bone_map: Annotated[Path | None, _option(_OUTPUT, "JSON from humanoid bones to the avatar's names.")] = None,
    lead_in: Annotated[float, _option(_OUTPUT, "Seconds before the speech, for the preparation.", low=0, high=60)] = 0,
    tail: Annotated[float, _option(_OUTPUT, "Seconds after the speech, for the return to rest.", low=0, high=60)] = 0,
    model: options.Model = None,
    pack: options.Pack = None,
    lookahead: Annotated[float, _option(_MODEL, "Seconds of future audio that the model sees.", low=0, high=0.6)] = 0.6,
) -> None:
    """Turn a line, or a whole game's dialogue, into animation files."""
    from kinesic.avatar import Avatar
    from kinesic.clip import OUTPUT_SUFFIXES, output_suffix
    from kinesic.direction import Direction
    from kinesic.rig.mapping import read_bone_map
    from kinesic_server.baking.line import Line, directed, perform, prepare
    from kinesic_server.engine import open_engine

    if (source is None) == (audio is None and text is None and words is None):
        raise InputError("give either one line (--audio, --text, --words) or a spreadsheet or folder of lines")
    if source is None and (file_format or speaker):
        raise InputError(
            "--format and --speaker go with a spreadsheet or folder; one line's format is the suffix of -o"
        )
    if source and (output.suffix.lower() in OUTPUT_SUFFIXES or output.is_file()):
        raise InputError(f"many lines go into a folder, not into {output}; choose their format with --format")
    if bone_map and not avatar:
        raise InputError("--bone-map needs an --avatar")
    if avatar and avatar.resolve() == output.resolve():
        raise InputError(f"{output} is the avatar itself; write to another file")
    chosen = "." + (file_format or ("glb" if avatar else "kinesic")).lstrip(".") if source else output.suffix
    suffix = output_suffix(chosen, with_avatar=avatar is not None)
    names = {"style": style, "handedness": handedness, "busy_hand": busy_hand}
    direction = directed(
        Direction(auto_gestures=auto_gestures, banned=tuple(ban or ())),
        {field: name.lower() for field, name in names.items() if name}
        | {"intensity": intensity, "valence": valence, "arousal": arousal, "dominance": dominance},
    )
    line = Line(text, audio, words, seed, direction, lookahead, lead_in, tail)
    rig = Avatar.load(avatar, read_bone_map(bone_map) if bone_map else None) if avatar else None
    engine = open_engine(pack, "cpu", model, gestures)

    if source is None:
        job = prepare(engine, line)
        for warning in job.warnings:
            typer.echo(f"warning: {warning}", err=True)
        (clip,) = perform(engine, [job])
        clip.save(output, rig, audio=job.audio)
        typer.echo(f"{len(clip)} frames, {clip.duration_s:.2f} s")
    else:
        from kinesic_server.baking.batch import bake_all, setup_digest
        from kinesic_server.baking.dialogue import read_dialogue

        dialogue = read_dialogue(source, line, speaker)
        setup = setup_digest(engine, gestures, rig)
        _follow(bake_all(engine, dialogue.lines, output, suffix, rig, setup), dialogue)


def _follow(outcomes: "Iterator[Outcome]", dialogue: "Dialogue") -> None:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    problems, warnings = list(dialogue.problems), list(dialogue.warnings)
    baked = unchanged = 0
    for outcome in track(outcomes, "Baking", len(dialogue.lines), console=console, disable=not console.is_terminal):
        warnings += [f"{outcome.line_id}: {warning}" for warning in outcome.warnings]
        if outcome.problem:
            problems.append(f"{outcome.line_id}: {outcome.problem}")
        elif outcome.baked:
            baked += 1
        else:
            unchanged += 1
    for kind, messages in (("warning", warnings), ("failed", problems)):
        for message in messages:
            typer.echo(f"{kind}: {message}", err=True)
    typer.echo(f"{baked} baked, {unchanged} unchanged, {len(problems)} failed")
    if problems:
        raise typer.Exit(1)
