"""One sitting of a run, new or resumed. The command and the Python interface both end up here."""
