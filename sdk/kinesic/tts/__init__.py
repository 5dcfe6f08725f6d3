"""What text-to-speech services send, as audio to push and timed words. Nothing here does I/O or needs their SDKs."""

from kinesic.tts.adapter import Chunk
from kinesic.tts.local import Kokoro, piper
from kinesic.tts.services import Azure, Cartesia, ElevenLabs, OpenAIRealtime, polly
from kinesic.tts.spans import Span, words_of

__all__ = ["Azure", "Cartesia", "Chunk", "ElevenLabs", "Kokoro", "OpenAIRealtime", "Span", "piper", "polly", "words_of"]
