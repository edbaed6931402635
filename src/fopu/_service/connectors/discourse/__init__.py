"""Discourse, through its JSON API with a moderator's key."""
