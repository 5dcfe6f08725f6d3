"""Voice-agent frameworks. Each module needs its extra: `kinesic[pipecat]` or `kinesic[livekit]`."""
