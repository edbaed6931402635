"""What a verdict can do on a platform. The service and the connectors both speak of it so."""

from typing import Literal

from pydantic import BaseModel, Field

from fopu._service.events import Name

Deed = Literal["uphold", "dismiss", "withdraw"]


class Power(BaseModel):
    """What a carrier does for each deed, in a sentence for the moderator. Null is nothing."""

    prefix: str = Field(max_length=256, description="It acts on the ids that start so.")
    uphold: Name | None = None
    dismiss: Name | None = None
    withdraw: Name | None = Field(default=None, description="How an upholding is undone.")
