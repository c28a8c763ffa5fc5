"""Benchmarks: each suite_NAME.py measures one area beside its peer, in the same run."""
