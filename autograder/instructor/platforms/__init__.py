"""Learning platforms: their downloads and rosters come in, and marks and feedback go back."""
