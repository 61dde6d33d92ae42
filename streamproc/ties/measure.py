"""Moved to `streamproc.ties.stored`."""

from streamproc.ties.stored import LEAST_PEAKS, Ties, kept_peaks

__all__ = ["LEAST_PEAKS", "Ties", "kept_peaks"]
