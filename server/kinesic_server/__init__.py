"""The gesture daemon, and the same engine inside your own process."""
