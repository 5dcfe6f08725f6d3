"""POSE (Gan et al., "Learn to Gesture: Let Your Body Speak", 2019), its baselines, and the lift to rotations."""
