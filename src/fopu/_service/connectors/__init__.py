"""Connectors: each polls one platform, and speaks to the service over HTTP like any client.

A platform (`platform.py`) pages through its API and notes what it reads in a `Ledger`. The rest is
shared: a post's `Record` says which events follow, `memory.py` keeps the records and the place,
and `loop.py` sends, acts and retries.
"""
