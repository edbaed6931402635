"""What the routes that list things have in common."""

from typing import Annotated

from fastapi import Query

PAGE = 50

Word = Annotated[str | None, Query(max_length=256, pattern=r"^[^\x00-\x1f]*$")]
Before = Annotated[int | None, Query(ge=0, lt=2**53, description="The last answer's `next`.")]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
