"""How a character performs: everything a designer can set, at any moment."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Style = Literal["neutral", "calm", "excited", "angry", "sad", "confident", "nervous", "formal"]
_Signed = Annotated[float, Field(ge=-1, le=1)]


class Direction(BaseModel):
    """Valence, arousal and dominance add to those of the style."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    intensity: Annotated[float, Field(ge=0, le=2)] = 1.0
    style: Style = "neutral"
    valence: _Signed = 0.0
    arousal: _Signed = 0.0
    dominance: _Signed = 0.0
    handedness: Literal["right", "left", "both"] = "right"
    busy_hand: Literal["left", "right", "both"] | None = None
    banned: tuple[str, ...] = ()
    """Named gestures that this character never makes."""
    auto_gestures: bool = True
    """Whether the words may choose named gestures without a tag."""
