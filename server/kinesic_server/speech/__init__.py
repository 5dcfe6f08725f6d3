"""Speech as the models read it: prosody from audio, and words with times."""
