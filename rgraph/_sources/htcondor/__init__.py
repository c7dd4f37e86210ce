"""Reads an HTCondor pool's ads: parsed, saved or live."""
