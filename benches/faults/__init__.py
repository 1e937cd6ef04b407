"""Counts the faults that AFL++ finds with and without Bayzzer; see benches/README.md."""
