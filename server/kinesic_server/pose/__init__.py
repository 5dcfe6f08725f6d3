"""The speech side of POSE, for training and serving alike. docs/pose.md describes the model."""
