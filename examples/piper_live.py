"""Live text-to-speech, gestured in the viewer.

pip install piper-tts huggingface-hub     # Piper is GPL, and no part of Kinesic
kinesic serve                             # open the address that it prints, and click once to allow sound
python examples/piper_live.py "Any text that you like." [ws://127.0.0.1:7447]
"""

import sys

from huggingface_hub import hf_hub_download
from piper import PiperVoice

import kinesic
from kinesic import tts

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

text = sys.argv[1] if len(sys.argv) > 1 else "Halt! Who goes there? Step into the light, so that I can see your face."
voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", VOICE + suffix) for suffix in ("", ".json")))

with kinesic.connect(*sys.argv[2:]) as client:
    guide = client.character("guide", frames=False)  # The viewer plays the frames and the voice.
    with guide.speak(sample_rate=voice.config.sample_rate, text=text) as line:
        for audio, words in tts.piper(voice, text):  # A sentence plays while Piper makes the next.
            line.set_text(text, words)
            line.push(audio)
    line.wait()
    print(f"Played {line.played_s:.1f} s")
