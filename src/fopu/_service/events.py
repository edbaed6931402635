"""The events that a platform sends. Any other field is dropped, and named in the answer."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, WrapValidator

from fopu._service.settings import MAX_TEXT_CHARACTERS

CONTEXT = ("author", "thread", "parent", "url")
LONGEST_URL = 2_000
ONE_LINE = r"^[^\x00-\x1f]*$"
KNOWN_BY_TEXT = "perspective:"  # starts the id of a post that came with none: a hash of its text

_SURROGATE = re.compile("[\ud800-\udfff]")


def mend(text: Any) -> Any:
    """Replace half emoji, which a JavaScript client leaves when it cuts a string short."""
    if isinstance(text, str) and not text.isascii():
        return _SURROGATE.sub("\ufffd", text)
    return text


def _number_as_text(name: Any) -> Any:
    return str(name) if type(name) is int else name


def _empty_if_unfit(value: Any, check: Callable[[Any], Any]) -> Any:
    """Context is a help to people, and no reason to refuse a post."""
    try:
        return check(value)
    except ValueError:
        return ""


_PlainName = Annotated[str, Field(min_length=1, max_length=256, pattern=ONE_LINE)]
Name = Annotated[
    _PlainName, BeforeValidator(_number_as_text, json_schema_input_type=_PlainName | int)
]
_Url = Annotated[str, Field(max_length=LONGEST_URL, pattern=ONE_LINE)]
_Context = Annotated[Name | None, WrapValidator(_empty_if_unfit)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS), BeforeValidator(mend)]
PostId = Annotated[Name, Field(description="The platform's id of the post.")]
Reason = Annotated[
    Name | None, Field(description="Which rule, such as `spam`: one of a few names.")
]
Automated = Annotated[
    bool,
    Field(description="A program did this, perhaps on fopu's own flag. Such events are ignored."),
]


class _Event(BaseModel, extra="allow"):
    def dropped_fields(self) -> Iterator[str]:
        yield from self.__pydantic_extra__ or ()


class Post(_Event):
    """Something was published. Its text changes only by an `edit`."""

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
    author: _Context = Field(default=None, description="Who wrote it. It changes no score.")
    thread: _Context = Field(default=None, description="Its topic, room or channel.")
    parent: _Context = Field(default=None, description="The id of the post that it replies to.")
    url: Annotated[_Url | None, WrapValidator(_empty_if_unfit)] = Field(
        default=None, description="Where a moderator can see it."
    )

    def dropped_fields(self) -> Iterator[str]:
        yield from self.__pydantic_extra__ or ()
        if "" in (context := (self.author, self.thread, self.parent, self.url)):
            yield from (name for name, value in zip(CONTEXT, context, strict=True) if value == "")


class Edit(_Event):
    """A post has a new text, which is scored afresh. Earlier reports stay with the earlier text."""

    type: Literal["edit"]
    id: PostId
    text: Text
    at: AwareDatetime | None = Field(
        default=None, description="When it was edited; by default, when this comes."
    )


class Report(_Event):
    """Someone reported a post. Each reporter counts once for it, with their first reason."""

    type: Literal["report"]
    id: PostId
    reporter: Name = Field(description="Who reported it. Only a salted hash is stored.")
    reason: Reason = None
    at: AwareDatetime | None = Field(
        default=None, description="When it was made, which is what the reporter's cap goes by."
    )
    automated: Automated = False


class Verdict(_Event):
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


class Delete(_Event):
    """Erase a post, with its edits and its context, and do not learn from it."""

    type: Literal["delete"]
    id: PostId


class DeleteAuthor(_Event):
    """Erase every post of this author, also one that was written before now and comes later."""

    type: Literal["delete_author"]
    author: Name


Event = Annotated[
    Post | Edit | Report | Verdict | Delete | DeleteAuthor, Field(discriminator="type")
]
