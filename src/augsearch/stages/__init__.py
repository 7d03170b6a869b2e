"""The stages of a run: the search loop, the play-off and the verdict."""
