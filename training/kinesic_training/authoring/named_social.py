"""Gestures that do something to the listener: greeting, agreeing, refusing, praising and commanding."""

from collections.abc import Iterator

from kinesic_server.gestures.variant import Variant
from kinesic_training.authoring.hands import SIGNS
from kinesic_training.authoring.named_showing import ON_HEART
from kinesic_training.authoring.named_sketch import Sketch, moved
from kinesic_training.authoring.posing import AHEAD, IN, UP, Hand


def wave() -> Iterator[Variant]:
    inward = Hand((0.3, 1.47, 0.2), AHEAD, "open", (-0.3, 1, 0.15), elbow_out_deg=32)
    outward = moved(inward, 0.15, -0.02, -0.03, fingers=(0.55, 1, 0.1), shape="spread")
    yield (
        Sketch()
        .lift(0.52, inward)
        .swing(0.42, 0.19, outward, inward, outward, moved(inward, 0.03, -0.02))
        .body(0.05, 0.45, lean=-3, turn=-3, look=3, nod=-6, tilt=11)
        .body(0.5, 1.1, lean=-2, turn=-2, look=2, nod=1, tilt=8)
        .release(1.1)
    )
    inward = Hand((0.25, 1.36, 0.24), AHEAD, "soft", (-0.3, 1, 0.3))
    outward = moved(inward, 0.15, 0.02, -0.03, fingers=(0.5, 1, 0.1), shape="spread")
    yield (
        Sketch()
        .lift(0.48, inward)
        .swing(0.37, 0.18, outward, moved(inward, 0.04, 0.02, shape="open"), outward)
        .body(0.1, 0.45, lean=-2, bend=-1, nod=-8, tilt=-4)
        .body(0.45, 0.85, lean=-2, bend=2, nod=4, tilt=-5)
        .release(0.95)
    )


def nod() -> Iterator[Variant]:
    yield (
        Sketch(0)
        .body(0, 0.22, nod=-6, bend=-0.5)
        .body(0.14, 0.38, nod=15, bend=2, tilt=1)
        .body(0.32, 0.58, nod=-3, bend=1, tilt=3)
        .body(0.52, 0.76, nod=10, bend=1.5, tilt=3)
        .release(0.62, stroke_s=0.34)
    )


def shake() -> Iterator[Variant]:
    sketch = Sketch(0).body(0, 0.26, look=13, turn=1, nod=1)
    for index, look in enumerate((-18, 15, -10)):
        sketch.body(0.18 + 0.21 * index, 0.48 + 0.21 * index, look=look, turn=look / 9, tilt=look / 9, nod=3, bend=-1)
    yield sketch.release(0.72, stroke_s=0.42)


def shrug() -> Iterator[Variant]:
    gathered = Hand((0.24, 1.06, 0.22), (-1, 0.4, 0), "relaxed", shrug_deg=2)
    spread = Hand((0.37, 1.24, 0.2), (-0.2, 1, 0.15), "open", (0.85, 0.28, 0.6), shrug_deg=24, elbow_out_deg=5)
    yield (
        Sketch(2)
        .strike(gathered, spread, rebound=0.08)
        .body(0.15, 0.52, bend=-3, lean=1, nod=3, tilt=15, look=-4)
        .release(0.88, hands_needed=0)
    )


def bow() -> Iterator[Variant]:
    at_side = Hand((0.215, 0.9, 0.02), (-1, 0, -0.2), "flat", wrist_back_deg=2)
    # The arms are placed on an upright trunk, so they must come forward on it to go on hanging.
    on_thigh = moved(at_side, -0.01, 0.03, 0.13)
    yield (
        Sketch(2, in_step=True)
        .hand(0, 0.3, at_side)
        .hand(0.08, 0.7, on_thigh)
        .body(-0.05, 0.2, bend=-2, nod=-3)
        .body(0.04, 0.66, bend=42, nod=12)
        .body(0.5, 1.05, bend=44, nod=17)
        .release(1.1, stroke_s=0.53, hands_needed=0, touches=True)
    )
    yield (
        Sketch()
        .lift(0.46, moved(ON_HEART, 0.04, -0.02, 0.08))
        .hand(0.25, 0.58, ON_HEART)
        .body(0.05, 0.62, bend=32, nod=12, turn=3)
        .body(0.5, 1.05, bend=34, nod=17, turn=3)
        .release(1.1, stroke_s=0.53, touches=True)
    )


def stop() -> Iterator[Variant]:
    wound = Hand((0.25, 1.33, 0.17), (-0.2, -0.3, 1), "soft", (0, 1, 0.45))
    struck = Hand((0.22, 1.39, 0.41), AHEAD, "open", (0.03, 1, 0.1))
    yield (
        Sketch()
        .strike(wound, struck, rebound=0.1)
        .body(0.05, 0.3, turn=-2, nod=-3)
        .body(0.25, 0.55, turn=7, look=-7, bend=-3, nod=7)
        .release(1.05)
    )
    yield (
        Sketch(2)
        .strike(moved(wound, 0, -0.06), moved(struck, 0.02, -0.07, -0.07, shape="spread"))
        .body(0.2, 0.55, bend=-6, nod=9, look=4)
        .release(1.0)
    )


def calm_down() -> Iterator[Variant]:
    high = Hand((0.24, 1.25, 0.3), (0, -1, 0.2), "soft", (-0.1, 0.25, 1), elbow_out_deg=30)
    low = Hand((0.26, 1.1, 0.33), (0, -1, 0.4), "spread", (-0.05, 0.4, 1), elbow_out_deg=30)
    yield (
        Sketch(2)
        .lift(0.38, high)
        .hand(0.26, 0.6, low)
        .hand(0.54, 0.86, moved(high, 0.01, -0.04))
        .hand(0.78, 1.18, moved(low, 0.01, -0.02))
        .body(0.2, 0.6, bend=5, nod=4, tilt=5)
        .body(0.55, 0.85, bend=3, nod=-2, tilt=5)
        .body(0.8, 1.2, bend=5, nod=4, tilt=4)
        .release(1.15, stroke_s=0.52)
    )


def beckon() -> Iterator[Variant]:
    reached = Hand((0.27, 1.22, 0.36), UP, "open", (0.1, 0.15, 1), elbow_out_deg=10)
    drawn = Hand((0.23, 1.35, 0.23), (-0.1, 0, -1), SIGNS["curled"], (-0.1, 1, -0.1), elbow_out_deg=10)
    yield (
        Sketch()
        .lift(0.38, reached)
        .swing(0.32, 0.22, drawn, moved(reached, 0, 0.04, -0.02), drawn)
        .body(0, 0.35, bend=3, turn=4, look=-4)
        .body(0.3, 0.65, bend=-3, turn=-3, look=2, nod=-4, tilt=8)
        .release(1.02, stroke_s=0.52)
    )
    reached = Hand((0.25, 1.27, 0.33), (-0.2, 1, -0.5), "point", (0, 0.5, 1), elbow_out_deg=10)
    drawn = moved(reached, -0.01, 0.04, -0.03, shape=SIGNS["hook"], palm=(-0.2, 0.4, -1), fingers=(0, 1, 0.45))
    yield (
        Sketch()
        .lift(0.4, reached)
        .swing(0.34, 0.18, drawn, reached, drawn)
        .body(0.05, 0.5, bend=4, turn=3, look=-3, nod=2, tilt=7)
        .release(1.0, stroke_s=0.52)
    )


def dismiss() -> Iterator[Variant]:
    wound = Hand((0.1, 1.25, 0.27), (-0.2, -0.4, -1), "relaxed", (-1, -0.1, 0.3), elbow_out_deg=35)
    flung = Hand((0.43, 1.26, 0.26), (0.1, -1, 0.6), "spread", (0.7, 0.6, 0.7))
    yield (
        Sketch()
        .lift(0.38, wound)
        .hand(0.28, 0.58, flung)
        .hand(0.52, 0.9, moved(flung, 0.01, -0.05, -0.02, shape="soft"))
        .body(0, 0.35, turn=4, look=-4)
        .body(0.28, 0.65, turn=-2, lean=-3, look=20, nod=-5, tilt=-5)
        .release(0.8, stroke_s=0.52)
    )
    wound = Hand((0.29, 1.37, 0.2), AHEAD, "soft", (0.1, 1, 0))
    flung = Hand((0.34, 1.17, 0.32), (0, -1, -0.5), "relaxed", (0.3, -0.55, 1))
    yield (
        Sketch()
        .lift(0.42, wound)
        .hand(0.3, 0.58, flung)
        .body(0, 0.35, bend=-2, nod=-4)
        .body(0.3, 0.62, bend=2, turn=4, look=15, nod=3, tilt=-5)
        .release(0.72, stroke_s=0.53)
    )


def warn() -> Iterator[Variant]:
    inward = Hand((0.2, 1.37, 0.29), (-0.3, 0, 1), "point", (-0.35, 1, 0.2))
    outward = moved(inward, 0.06, fingers=(0.45, 1, 0.2), palm=AHEAD)
    yield (
        Sketch()
        .lift(0.48, inward)
        .swing(0.42, 0.16, outward, inward, outward, inward)
        .body(0.1, 0.5, bend=4, turn=4, look=-4, nod=5, tilt=-5)
        .release(1.1)
    )
    raised = Hand((0.23, 1.39, 0.23), IN, "point", (-0.05, 1, 0))
    jabbed = moved(raised, -0.02, -0.05, 0.09, fingers=(-0.1, 1, 0.85))
    yield (
        Sketch()
        .lift(0.42, raised)
        .swing(0.35, 0.16, jabbed, raised, jabbed, moved(raised, 0, -0.03, 0.03))
        .body(0.2, 0.52, bend=5, turn=5, look=-5, nod=6)
        .release(1.08, stroke_s=0.5)
    )


def thumbs_up() -> Iterator[Variant]:
    wound = Hand((0.25, 1.3, 0.2), IN, "loose_fist", (-0.1, 0.8, 0.8))
    struck = Hand((0.27, 1.27, 0.33), (-1, 0, -0.5), SIGNS["thumb"], (-0.5, 0.22, 1))
    yield (
        Sketch()
        .strike(wound, struck)
        .body(0.05, 0.32, nod=-5, bend=-1)
        .body(0.28, 0.55, nod=7, tilt=7, turn=4, look=-4, bend=1)
        .body(0.5, 0.95, nod=0, tilt=7, turn=3, look=-3)
        .release(1.05)
    )


def thumbs_down() -> Iterator[Variant]:
    wound = Hand((0.24, 1.37, 0.3), (0.2, -1, 0), "loose_fist", (-0.4, 0.2, 1), elbow_out_deg=55)
    struck = Hand((0.25, 1.25, 0.37), (1, -0.1, 0.4), SIGNS["thumb"], (-0.4, -0.2, 1), elbow_out_deg=80)
    yield (
        Sketch()
        .strike(wound, struck)
        .body(0.25, 0.55, nod=6, tilt=-7, turn=4, look=2, lean=-3)
        .body(0.55, 0.85, nod=5, tilt=-5, turn=3, look=-9, lean=-3)
        .release(1.05)
    )


def fist() -> Iterator[Variant]:
    wound = Hand((0.26, 1.37, 0.23), (-1, 0, -0.2), "loose_fist", (0, 1, 0.35))
    struck = Hand((0.22, 1.25, 0.26), (-0.7, 0.4, -0.7), "fist", (-0.15, 0.9, 0.7))
    yield (
        Sketch()
        .lift(0.42, wound)
        .swing(0.35, 0.15, struck, moved(struck, 0.01, 0.06), moved(struck, 0, 0.01))
        .body(0.05, 0.33, bend=-2, nod=-4)
        .body(0.3, 0.54, bend=5, turn=4, look=-4, nod=5)
        .release(1.0, stroke_s=0.5)
    )


def cheer() -> Iterator[Variant]:
    low = Hand((0.3, 1.44, 0.17), (-1, 0, 0.3), "fist", (0, 1, 0.2), elbow_out_deg=30)
    high = Hand((0.37, 1.7, 0.13), (-0.6, 0, 1), "fist", (0.1, 1, 0.1), elbow_out_deg=55)
    yield (
        Sketch(2)
        .lift(0.46, low)
        .hand(0.22, 0.64, high)
        .swing(0.62, 0.2, moved(high, -0.01, -0.12, 0.02), moved(high, 0, -0.02))
        .hand(1.0, 1.5, moved(low, 0, -0.1, 0.05, shape="loose_fist"))
        .body(0, 0.25, bend=4, nod=4)
        .body(0.18, 0.6, bend=-7, nod=-10)
        .release(1.2, stroke_s=0.45)
    )
    yield (
        Sketch()
        .lift(0.46, low)
        .hand(0.22, 0.62, moved(high, -0.05, 0.02, 0.04))
        .hand(0.6, 1.0, moved(high, -0.05, -0.04, 0.05))
        .hand(0.9, 1.4, moved(low, -0.03, -0.12, 0.06, shape="loose_fist"))
        .body(0, 0.25, bend=3, nod=4)
        .body(0.18, 0.6, bend=-4, lean=-6, nod=-8, tilt=4)
        .release(1.15, stroke_s=0.45)
    )


def clap() -> Iterator[Variant]:
    apart = Hand((0.17, 1.22, 0.27), (-1, 0.1, 0.1), "open", (-0.08, 0.7, 1), elbow_out_deg=30)
    # Aimed past the middle, since a swing turns back before it arrives.
    together = Hand((0.003, 1.23, 0.27), IN, "flat", (-0.34, 0.75, 1), elbow_out_deg=30)
    yield (
        Sketch(2, in_step=True)
        .lift(0.4, moved(apart, 0.03))
        .swing(0.35, 0.135, together, apart, together, apart, moved(together, 0.01))
        .hand(1.02, 1.3, moved(apart, 0, -0.03))
        .body(0.1, 0.5, bend=2, nod=-4, tilt=5)
        .body(0.5, 1.0, bend=3, nod=4, tilt=5)
        .release(1.1, stroke_s=0.5, hands_needed=2, touches=True)
    )


def think() -> Iterator[Variant]:
    at_chin = Hand((0.045, 1.393, 0.167), (-0.45, 0, -1), SIGNS["chin"], (-0.3, 1, 0.05), elbow_out_deg=10)
    yield (
        Sketch()
        .lift(0.48, moved(at_chin, 0.06, -0.05, 0.08, shape="relaxed"))
        .hand(0.24, 0.58, at_chin)
        .hand(0.6, 1.15, moved(at_chin, -0.005, -0.012, 0.004))
        .hand(1.1, 1.55, moved(at_chin, 0.08, -0.1, 0.09, shape="relaxed"))
        .body(0.1, 0.6, bend=2, nod=2, tilt=9, look=7)
        .body(0.55, 1.2, bend=2, turn=3, nod=-2, tilt=12, look=10)
        .release(1.25, stroke_s=0.5, owns_head=True)
    )


def question() -> Iterator[Variant]:
    wound = Hand((0.19, 1.15, 0.26), (-1, -0.3, 0), "relaxed")
    turned = Hand((0.36, 1.2, 0.25), (-0.3, 1, 0), "soft", (0.7, 0.25, 0.8), shrug_deg=6, elbow_out_deg=8)
    yield (
        Sketch()
        .strike(wound, turned, rebound=0.06)
        .shrug(0.2, 0.55, 4)
        .body(0.15, 0.55, bend=3, nod=-6, tilt=12, look=4)
        .release(1.0)
    )
    yield (
        Sketch(2)
        .strike(wound, moved(turned, -0.04, -0.05, 0.03, shrug_deg=3), rebound=0.06)
        .body(0.15, 0.55, bend=5, nod=-8, tilt=-11)
        .release(1.0)
    )


GESTURES = (
    *(wave, nod, shake, shrug, bow, stop, calm_down, beckon, dismiss, warn),
    *(thumbs_up, thumbs_down, fist, cheer, clap, think, question),
)
