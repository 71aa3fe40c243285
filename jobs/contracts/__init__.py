"""The values that the parts of the engine hand to each other, and to users."""
