"""What the service keeps: events, lessons and versions, in SQLite or PostgreSQL."""
