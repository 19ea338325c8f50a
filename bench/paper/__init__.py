"""Experiments after Muandet, Fukumizu, Dinuzzo and Schölkopf (NIPS 2012), by our own protocols."""
