"""The four events that a platform sends. Fields that are not named here are dropped."""

import re
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, StringConstraints

from fopu._service.settings import MAX_TEXT_CHARACTERS

_SURROGATE = re.compile("[\ud800-\udfff]")


def mend(text: Any) -> Any:
    """Replace half emoji, which a JavaScript client leaves when it cuts a string short."""
    if isinstance(text, str) and not text.isascii():
        return _SURROGATE.sub("\ufffd", text)
    return text


def _number_as_text(name: Any) -> Any:
    return str(name) if type(name) is int else name


_PlainName = Annotated[
    str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]*$")
]
Name = Annotated[
    _PlainName, BeforeValidator(_number_as_text, json_schema_input_type=_PlainName | int)
]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARACTERS), BeforeValidator(mend)]
PostId = Annotated[Name, Field(description="The platform's id of the post.")]
Reason = Annotated[
    Name | None, Field(description="Which rule, such as `spam`: one of a few names.")
]
Automated = Annotated[
    bool,
    Field(description="A program did this, perhaps on fopu's own flag. Such events are ignored."),
]


class Post(BaseModel):
    """Something was published. The first text sent under an id is the one that is kept."""

    type: Literal["post"]
    id: PostId
    text: Text
    hidden: bool = Field(
        default=False,
        description="It was taken down before people could report it. "
        "To say so later, send the post again.",
    )
    group: Name | None = Field(
        default=None, description="A group to be fair to that the text does not show."
    )
    at: AwareDatetime | None = Field(
        default=None,
        description="When it was published. Its wait for reports counts from then; by default, "
        "from when it comes.",
    )


class Report(BaseModel):
    """Someone reported a post. Each reporter counts once for it, with their first reason."""

    type: Literal["report"]
    id: PostId
    reporter: Name = Field(description="Who reported it. Only a salted hash is stored.")
    reason: Reason = None
    at: AwareDatetime | None = Field(
        default=None, description="When it was made, which is what the reporter's cap goes by."
    )
    automated: Automated = False


class Verdict(BaseModel):
    """A moderator ruled on a post. A report that was merely closed is not a verdict."""

    type: Literal["verdict"]
    id: PostId
    upheld: bool = Field(description="True if the post breaks the rules, false if it is clean.")
    reason: Reason = None
    moderator: Name | None = Field(default=None, description="Who decided, for the action log.")
    at: AwareDatetime | None = Field(
        default=None,
        description="When it was decided. The latest verdict stands; by default, the last to come.",
    )
    automated: Automated = False


class Delete(BaseModel):
    """Erase a post's text, and do not learn from it."""

    type: Literal["delete"]
    id: PostId


Event = Annotated[Post | Report | Verdict | Delete, Field(discriminator="type")]
