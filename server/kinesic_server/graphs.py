"""What a model's two graphs take and give. Training exports to this, and backends run it.

`encode` turns a segment's `features` (batch, 32, WORD_FEATURES) and `mask` (batch, 32) into `vectors` (batch, 32, 32).

`step` makes three frames for each character in a batch. It takes
- `speech` (batch, 21, 6): its own frames and the look-ahead,
- `words` (batch, 4, 35): the nearest words' vectors, then each one's start and end from now and whether it exists,
- `steer` (batch, 6): the direction, as far as it bears on what the model chooses,
- `random` (batch, 5): uniform from 0 to 1,

and gives `poses` (batch, 3, 75) and `logits`, which only serve to check a backend. Every other input `x` is state: it
starts as zeros and comes back as `next_x`.
"""

from kinesic.humanoid import FPS

STEP_FRAMES = 3
LOOKAHEAD_FRAMES = 18
MAX_LOOKAHEAD_S = LOOKAHEAD_FRAMES / FPS
WINDOW_FRAMES = STEP_FRAMES + LOOKAHEAD_FRAMES
PATIENCE_STEPS = 13
"""How long the hands wait in silence, with no speech in sight, before they go back to rest."""

SPEECH_CHANNELS = 6
HEARD, IN_WORD = 3, 4
"""Speech channels after the three of prosody, which are zero where `HEARD` is. The last marks words' onsets."""
AUDIO_CHANNELS = slice(0, HEARD + 1)

SEGMENT_WORDS = 32
WORD_VECTOR_SIZE = 32
NEAR_WORDS = 4

STEER_SIZE = 6
RATE, TEMPO, RIGHT_HANDED, DECISIVE, PARK_LEFT, PARK_RIGHT = range(STEER_SIZE)
"""Zero is neutral for each. `DECISIVE` sharpens the choice of when to move; a parked arm stays at rest."""
RANDOM_SIZE = 5

STEP_INPUTS = {
    "speech": (WINDOW_FRAMES, SPEECH_CHANNELS),
    "words": (NEAR_WORDS, WORD_VECTOR_SIZE + 3),
    "steer": (STEER_SIZE,),
    "random": (RANDOM_SIZE,),
}
