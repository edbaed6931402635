"""Connectors: each polls one platform, and speaks to the service over HTTP like any client.

A platform (`platform.py`) pages through its API and maps the payloads to facts (`facts.py`).
The rest is shared: `ledger.py` turns facts into events, `memory.py` keeps the place, and
`loop.py` sends, acts and retries. A fact may be read any number of times.
"""
