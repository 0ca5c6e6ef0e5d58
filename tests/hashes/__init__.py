"""The table of output hashes that every build must reproduce. See docs/evidence.md."""
