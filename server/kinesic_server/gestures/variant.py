"""One way of making a named gesture."""

from dataclasses import dataclass

from kinesic.arrays import Floats

HEAD = slice(9, 15)
"""The neck and the head, within a pose."""
LONGEST_LEAD_FRAMES = 15
"""Half a second: as far ahead as a word's time is usually known, and as late as a gesture may answer a call."""


@dataclass(frozen=True, eq=False)
class Variant:
    """A clip from rest to rest. What it owns replaces the network's motion, and whatever else moves adds to it."""

    poses: Floats
    """(frames, 75), as a right-handed character makes it."""
    control: Floats
    """(frames,): how far the owned parts have come from rest, and so how much of the network's motion they shed."""
    stroke: int
    soonest: int
    """The fewest frames into which the preparation can be hurried."""
    arms: tuple[int, ...]
    """The arms that it owns, 0 for the left and 1 for the right, with the leading one first."""
    hands_needed: int
    """A shrug survives with no hand free, an offer with one, and a clap needs both."""
    owns_head: bool = False
    """For a hand that meets the face, which has to be where the hand expects it."""
    touches: bool = False
    """A hand meets the body or the other hand, so the arms cannot be scaled."""
