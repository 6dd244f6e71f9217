"""The trainers of the algorithms that are not our own."""
