"""A review: which posts to draw, the sheet that goes to a moderator, and what comes back."""
