"""The moderation service.

Two processes share one database. The server (`web`) scores with a model that never changes
and appends events. The learner (`learning`) turns events into lessons, and lessons into new
versions of the model. They never talk directly, so any number of servers can share a learner,
and learning never holds the interpreter lock that scoring needs.
"""
