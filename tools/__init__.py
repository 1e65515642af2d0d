"""Scripts that remake what the repository ships. They need the real members that the repository lacks."""
