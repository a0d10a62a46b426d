"""What each side of a claim is worth, and whether the two agree."""
