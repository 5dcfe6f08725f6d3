"""Named gestures: the library of them, when a line calls for them, and how they are laid over the network's motion."""
