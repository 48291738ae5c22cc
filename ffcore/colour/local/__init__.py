"""Light that differs from place to place (memo section 5)."""
