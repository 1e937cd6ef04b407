"""Counts the faults that AFL++ finds with and without Bayzzer; see docs/benchmark.md."""
