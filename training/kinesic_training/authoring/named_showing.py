"""Gestures that show who, where, how large and how many."""

from collections.abc import Iterator

from kinesic.arrays import Floats
from kinesic_server.gestures.variant import Variant
from kinesic_training.authoring.hands import SIGNS
from kinesic_training.authoring.named_sketch import Sketch, moved
from kinesic_training.authoring.posing import IN, Hand

ON_HEART = Hand((0.1, 1.27, 0.2), (0, -0.1, -1), "soft", (-1, 0.5, -0.12), elbow_out_deg=30)


def me() -> Iterator[Variant]:
    yield (
        Sketch()
        .strike(moved(ON_HEART, 0.07, 0, 0.12, shape="open"), ON_HEART, rebound=0.04)
        .body(0.05, 0.33, nod=-2)
        .body(0.28, 0.55, bend=-3, nod=7, tilt=5)
        .body(0.55, 1.0, bend=-2, nod=2, tilt=5)
        .release(1.0, touches=True)
    )
    fingertips = Hand((0.15, 1.25, 0.25), (-0.3, 0, -1), "cupped", (-1, 0.4, -0.25), elbow_out_deg=35)
    yield (
        Sketch(2)
        .strike(moved(fingertips, 0.07, -0.02, 0.06, shape="soft", fingers=(-1, 0.5, 0.4)), fingertips, rebound=0.1)
        .body(0.25, 0.55, bend=-3, nod=5, tilt=-5)
        .release(0.95, touches=True)
    )


def you() -> Iterator[Variant]:
    wound = Hand((0.23, 1.31, 0.21), (-1, -0.2, 0.2), "loose_point", (-0.05, 1, 0.6))
    struck = Hand((0.23, 1.32, 0.4), (-1, -0.6, 0), "point", (-0.3, 0.22, 1))
    yield (
        Sketch()
        .strike(wound, struck)
        .body(0.05, 0.3, turn=-1, nod=-4)
        .body(0.26, 0.54, bend=3, turn=7, look=-7, nod=4)
        .release(0.92)
    )
    wound = Hand((0.2, 1.26, 0.22), (-1, 0.2, -0.3), "relaxed", (-0.2, 0.7, 1))
    struck = Hand((0.23, 1.25, 0.39), (-1, 0.8, 0), "open", (-0.25, 0.1, 1), elbow_out_deg=12)
    yield (
        Sketch()
        .strike(wound, struck)
        .body(0.05, 0.3, nod=-3)
        .body(0.26, 0.56, bend=4, turn=6, look=-6, nod=3, tilt=5)
        .release(0.92)
    )


def we() -> Iterator[Variant]:
    wide = Hand((0.33, 1.16, 0.3), (-0.7, 1, 0), "open", (0.3, 0.1, 1))
    gathered = Hand((0.19, 1.2, 0.31), (-0.6, 0.2, -1), "soft", (-1, 0.25, 0.5), elbow_out_deg=35)
    yield (
        Sketch(2)
        .lift(0.4, wide)
        .hand(0.26, 0.62, gathered)
        .hand(0.48, 0.95, moved(gathered, 0, 0.01, -0.07, fingers=(-1, 0.35, 0.1)))
        .body(0.05, 0.38, bend=3, nod=-4)
        .body(0.32, 0.75, bend=-1, nod=6, tilt=5)
        .release(1.0, stroke_s=0.52, touches=True)
    )
    theirs = Hand((0.23, 1.2, 0.36), (-0.8, 1, 0), "soft", (0, 0.15, 1))
    mine = moved(ON_HEART, 0.04, -0.02, 0.06)
    yield (
        Sketch()
        .lift(0.38, theirs)
        .swing(0.31, 0.25, mine, theirs)
        .body(0.05, 0.4, bend=3, turn=3, look=-3, nod=-2)
        .body(0.3, 0.6, bend=0, nod=5, tilt=4)
        .body(0.58, 0.9, bend=3, turn=3, look=-3, tilt=5)
        .release(0.98, stroke_s=0.53, touches=True)
    )


def offer() -> Iterator[Variant]:
    wound = Hand((0.17, 1.17, 0.23), (-0.7, 0.6, -0.5), "relaxed", (-0.5, 0.3, 1))
    held_out = Hand((0.26, 1.16, 0.38), (-0.2, 1, 0.2), "open", (0.25, -0.28, 1), elbow_out_deg=8)
    yield (
        Sketch()
        .strike(wound, held_out, rebound=0.05)
        .body(0.15, 0.6, bend=6, turn=5, look=-5, nod=-1, tilt=8)
        .release(1.08)
    )
    yield (
        Sketch(2)
        .strike(wound, moved(held_out, -0.09, 0, -0.02, shape="soft", fingers=(0.05, -0.25, 1)), rebound=0.05)
        .body(0.15, 0.6, bend=7, nod=-2, tilt=-5)
        .release(1.08)
    )


def point() -> Iterator[Variant]:
    wound = Hand((0.28, 1.35, 0.19), (-1, -0.2, 0.4), "loose_point", (0.15, 1, 0.5))
    struck = Hand((0.46, 1.42, 0.38), (-0.6, -1, 0.4), "point", (0.62, 0.12, 0.8), elbow_out_deg=35)
    yield (
        Sketch()
        .strike(wound, struck, rebound=0.08)
        .body(0, 0.42, turn=-5, look=-22, nod=-3)
        .body(0.7, 1.15, turn=-4, look=-4, bend=1)
        .release(1.05)
    )
    yield (
        Sketch()
        .strike(moved(wound, 0, -0.05), moved(struck, 0.06, -0.08, -0.1, fingers=(0.9, 0.15, 0.6)), rebound=0.1)
        .body(0, 0.42, turn=-8, look=-28, lean=1)
        .body(0.65, 1.1, turn=-5, look=-2)
        .release(1.0)
    )


def here() -> Iterator[Variant]:
    wound = Hand((0.2, 1.3, 0.28), (0, -1, 0), "loose_point", (-0.2, 0.2, 1), elbow_out_deg=35)
    struck = Hand((0.17, 1.15, 0.31), (0, -0.45, -1), "point", (-0.15, -1, 0.45), elbow_out_deg=45)
    yield (
        Sketch()
        .lift(0.4, wound)
        .swing(0.33, 0.17, struck, moved(struck, 0, 0.06), struck)
        .body(0.2, 0.52, bend=4, nod=11, turn=3, look=-3)
        .body(0.6, 1.0, bend=3, nod=0, turn=3, look=-3)
        .release(1.0, stroke_s=0.5)
    )


def up() -> Iterator[Variant]:
    wound = Hand((0.27, 1.36, 0.22), (-1, 0, 0.3), "loose_point", (0, 1, 0.4))
    struck = Hand((0.32, 1.62, 0.2), (-0.8, 0, 0.6), "point", (0.05, 1, 0.05), elbow_out_deg=30)
    yield (
        Sketch()
        .strike(wound, struck, rebound=0.08)
        .body(0.05, 0.48, bend=-4, lean=-2, nod=-20, look=-7)
        .body(0.7, 1.15, bend=-2, lean=-2, nod=-3)
        .release(1.05)
    )


def down() -> Iterator[Variant]:
    wound = Hand((0.31, 1.25, 0.25), (0, -1, 0), "loose_point", (0.1, 0.1, 1), elbow_out_deg=40)
    struck = Hand((0.37, 1.03, 0.22), (-0.2, -0.3, -1), "point", (0.2, -1, 0.3), elbow_out_deg=50)
    yield (
        Sketch()
        .strike(wound, struck, rebound=0.1)
        .body(0.1, 0.5, bend=7, lean=2, nod=21, look=-13)
        .body(0.72, 1.15, bend=4, lean=1, nod=3, look=-2)
        .release(1.05)
    )


def behind() -> Iterator[Variant]:
    wound = Hand((0.26, 1.31, 0.27), IN, SIGNS["thumb"], (0, 0.7, 1))
    struck = Hand((0.31, 1.48, 0.13), (-1, 0, -0.8), SIGNS["thumb"], (-0.2, 1, 0.1), elbow_out_deg=20)
    yield (
        Sketch()
        .lift(0.42, wound)
        .hand(0.22, 0.56, struck)
        .swing(0.55, 0.17, moved(struck, -0.01, -0.03, 0.07, fingers=(0, 1, 0.3)), struck)
        .body(0.15, 0.55, turn=-11, look=-20, tilt=5, bend=-2)
        .body(0.7, 1.1, turn=-7, look=3, tilt=4, bend=-1)
        .release(1.0, stroke_s=0.5)
    )


def everything() -> Iterator[Variant]:
    gathered = Hand((0.14, 1.24, 0.28), (-0.5, 0.3, -1), "soft", (-0.8, 0.5, 0.7))
    wide = Hand((0.5, 1.22, 0.24), (0, 1, 0.9), "spread", (1, 0.12, 0.45), elbow_out_deg=15)
    yield (
        Sketch(2)
        .lift(0.38, gathered)
        .hand(0.22, 0.68, wide)
        .hand(0.55, 1.2, moved(wide, 0.03, -0.04, -0.05))
        .body(0, 0.32, bend=3, nod=3)
        .body(0.25, 0.7, bend=-5, nod=-5, look=-8)
        .body(0.6, 1.2, bend=-4, nod=-3, look=7)
        .release(1.1, stroke_s=0.53)
    )
    across = Hand((0.08, 1.24, 0.32), (-0.6, 0.6, -0.5), "soft", (-0.7, 0.2, 0.8))
    yield (
        Sketch()
        .lift(0.38, across)
        .hand(0.22, 0.72, moved(wide, 0, 0.02, 0.03))
        .hand(0.6, 1.2, moved(wide, 0.04, -0.02, -0.06))
        .body(0, 0.35, turn=6, look=4)
        .body(0.25, 0.85, turn=-9, look=-14, bend=-3, nod=-3)
        .release(1.08, stroke_s=0.53)
    )


def big() -> Iterator[Variant]:
    close = Hand((0.19, 1.24, 0.28), IN, "ball", (-0.1, 0.5, 1))
    wide = Hand((0.48, 1.37, 0.25), (-1, 0, 0.25), "spread", (0.25, 0.9, 0.7), elbow_out_deg=35, shrug_deg=3)
    yield (
        Sketch(2)
        .strike(close, wide, rebound=0.08)
        .body(0, 0.3, bend=3, nod=3)
        .body(0.25, 0.56, bend=-5, nod=-5)
        .release(1.05)
    )
    yield (
        Sketch(2)
        .strike(moved(close, 0.03, -0.04), moved(wide, -0.01, -0.13, 0.02, fingers=(0.25, 0.35, 1)), rebound=0.12)
        .body(0, 0.3, bend=-1, nod=-4)
        .body(0.25, 0.56, bend=-3, nod=6, tilt=4)
        .release(1.0)
    )


def small() -> Iterator[Variant]:
    gap = Hand((0.25, 1.37, 0.25), (-1, 0, 0.35), SIGNS["gap"], (-0.05, 1, 0.25))
    sliver = moved(gap, -0.04, 0.03, 0.02, shape=SIGNS["sliver"])
    yield (
        Sketch()
        .strike(gap, sliver, rebound=0.05)
        .shrug(0.2, 0.55, 4)
        .body(0.15, 0.55, bend=5, nod=2, tilt=11, look=-9)
        .body(0.65, 1.1, bend=4, nod=0, tilt=11, look=0)
        .release(1.08)
    )
    apart = Hand((0.2, 1.22, 0.28), IN, "soft", (0.05, 0.5, 1))
    close = Hand((0.075, 1.22, 0.29), IN, "flat", (-0.05, 0.5, 1), shrug_deg=5)
    yield (
        Sketch(2)
        .strike(apart, close, rebound=0.06)
        .body(0.15, 0.55, bend=5, nod=10, tilt=-7)
        .body(0.65, 1.1, bend=4, nod=0, tilt=-8)
        .release(1.05, hands_needed=2, touches=True)
    )


def _counting(shape: str | Floats, tilt: float) -> Variant:
    wound = Hand((0.29, 1.37, 0.17), (-0.4, 0, 1), "loose_fist", (0, 1, 0.1))
    shown = Hand((0.29, 1.38, 0.26), (-0.1, 0, 1), shape, (0.03, 1, 0.15))
    return (
        Sketch()
        .strike(wound, shown)
        .body(0.05, 0.32, nod=-4, lean=-1)
        .body(0.28, 0.54, nod=5, bend=2, turn=3, look=-3, tilt=tilt, lean=-1)
        .body(0.52, 0.95, nod=1, bend=1, turn=3, look=-3, tilt=tilt, lean=-1)
        .release(1.05)
    )


def one() -> Iterator[Variant]:
    yield _counting("point", 3)


def two() -> Iterator[Variant]:
    yield _counting(SIGNS["two"], -3)


def three() -> Iterator[Variant]:
    yield _counting(SIGNS["three"], 4)


def four() -> Iterator[Variant]:
    yield _counting(SIGNS["four"], -2)


def five() -> Iterator[Variant]:
    yield _counting("spread", 2)


GESTURES = (me, you, we, offer, point, here, up, down, behind, everything, big, small, one, two, three, four, five)
