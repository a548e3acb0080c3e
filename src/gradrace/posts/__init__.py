"""The two posts: their experiments, and the checks of what they claim."""
