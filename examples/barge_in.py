"""Live text-to-speech that the player cuts short. Enter stands in for a voice detector. Set up as for piper_live.py.

python examples/barge_in.py [ws://127.0.0.1:7447]
"""

import sys
from threading import Thread

from huggingface_hub import hf_hub_download
from piper import PiperVoice

import kinesic
from kinesic import tts

FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
STORY = "[wave] Hello, traveller! This castle is [big] enormous. It took ninety years to build, and it is still damp."
voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", FILE + end) for end in ("", ".json")))


def speak(line: kinesic.Line, text: str) -> None:
    with line:
        for audio, words in tts.piper(voice, text):
            if line.interrupted:
                break
            line.set_text(text, words)
            line.push(audio)


with kinesic.connect(*sys.argv[1:]) as client:
    guide = client.character("guide", frames=False)
    story = guide.speak(voice.config.sample_rate)
    Thread(target=speak, args=(story, STORY)).start()
    input("Press Enter to interrupt.\n")
    guide.interrupt()
    played_s = story.wait()
    print("You heard:", *(word.text for word in story.words if word.start_s < played_s))  # For an LLM's history.
    answer = guide.speak(voice.config.sample_rate)
    speak(answer, "[shrug] Yes?")
    answer.wait()
