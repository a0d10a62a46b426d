"""Writing a solution out: as answers alone, as a worked derivation in several media, and as pictures."""
