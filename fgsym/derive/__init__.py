"""Running a plan, in exact arithmetic or in float64."""
