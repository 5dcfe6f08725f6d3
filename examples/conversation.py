"""Two characters take turns, and each listens to the other. Set up as for piper_live.py.

python examples/conversation.py [ws://127.0.0.1:7447]
"""

import sys

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

import kinesic
from kinesic import tts

FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TURNS = ["[wave] Good morning! Any news?", "[shrug] Nothing at all.", "[thumbs_up] Good!"]
voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", FILE + end) for end in ("", ".json")))
rate = voice.config.sample_rate

with kinesic.connect(*sys.argv[1:]) as client:
    speaker = client.character("baker", style="excited", frames=False)
    listener = client.character("miller", style="calm", frames=False)
    for text in TURNS:
        pace = SynthesisConfig(length_scale=0.9 if speaker.name == "baker" else 1.1)
        with speaker.speak(rate) as line, listener.listen(rate, replace=True) as hearing:
            for audio, words in tts.piper(voice, text, pace):
                line.set_text(text, words)
                line.push(audio)
                hearing.push(audio)  # The listener nods at the pauses.
        print(f"{speaker.name}: {text} ({line.wait():.1f} s)")
        speaker, listener = listener, speaker
