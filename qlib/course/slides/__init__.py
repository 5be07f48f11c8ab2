"""Lecture decks: `slides/NN-topic.md`, filled from its chapter and shown by reveal.js."""

FOLDER = "slides"


class SlideError(ValueError):
    """Something on one slide cannot be shown. The rest of the deck can."""
