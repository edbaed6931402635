"""From a rule, as people write one, to a description of the post that breaks it.

An entailment model can only say whether a post fits a description. Given "No sexism." as one, it
scores sexist posts below harmless ones. So a rule is reworded where its form leaves no doubt of
what is unwanted, and is otherwise refused.
"""

import re
from collections.abc import Callable

from fopu._base.errors import FopuError

AS_WRITTEN = "Flag:"  # what follows is the description, in any language

_OPPOSITES = {
    **dict.fromkeys(["civil", "courteous", "friendly", "nice", "polite", "welcoming"], "rude"),
    **{each: f"un{each}" for each in ["constructive", "helpful", "kind", "professional"]},
    **{each: f"in{each}" for each in ["appropriate", "considerate", "tolerant"]},
    **{each: f"dis{each}" for each in ["honest", "respectful"]},
}
_VIRTUE = "|".join(_OPPOSITES)
_VIRTUES = rf"(?P<virtues>(?:{_VIRTUE})(?:(?:,? and |, )(?:{_VIRTUE}))*)"
_TOWARDS = r"(?P<rest> (?:to|towards?|with|of) .+)?"
_POST = r"(?:text|post|comment|message|reply|content)"
_PEOPLE = r"(?:(?:you|we|members|users|people|everyone|posts|comments|messages) )?"
_MUST = rf"(?:{_PEOPLE}(?:must|should|shall) )?(?:always )?"
_BANNED = (
    r"(?:(?:is|are) (?:strictly )?(?:banned|forbidden|prohibited|unacceptable)|"
    r"(?:(?:is|are)(?: not| never|n't)|will not be|won't be) "
    r"(?:allowed|permitted|tolerated|welcome|accepted|acceptable|ok|okay))"
)
_FILLER = re.compile(
    r"^please,? |,? (?:please|here|of any kind|at all times|(?:in|on) (?:this|our) \w+)$", re.I
)
# Each of these turns a sentence around, or limits it in a way that the model would miss.
_TURNS = re.compile(
    r"\b(?:no|not|never|none|nobody|nothing|cannot|\w+n't|without|unless|except|but|only|if|"
    r"forget|fail|hesitate|afraid|shy|stop|worry|need|problem|more than|longer|limits?|"
    r"restrictions?|ban|must|should|allowed|encouraged|required|welcome)\b|[.!?;:] ",
    re.I,
)
_PRAISE = re.compile(
    rf"(?:is|are|seems|stays)(?: \w+ly| very)? (?:an? )?(?:{_VIRTUE}|acceptable|clean|fair|fine|"
    r"good|on.topic|relevant|harmless|inclusive|neutral|ok|positive|safe|supportive|true|useful|\w+-friendly)\b|"
    r"(?:avoids|complies|follows|helps|obeys|respects|supports others|thanks|welcomes)\b|"
    rf"(?:contains|uses|has|is written in) (?:an? )?(?:{_VIRTUE}|inclusive|positive)\b|"
    r"(?:treats|shows|contains) .*\b(?:respect|kindness)\b|is free (?:of|from)\b",
    re.I,
)


def described(rule: str) -> str:
    """The description of a post that breaks `rule`. Raises FopuError with wording to use."""
    rule = " ".join(rule.replace("\u2019", "'").split())
    if rule.startswith(AS_WRITTEN) and (own := rule.removeprefix(AS_WRITTEN).strip()):
        return own
    plain = _FILLER.sub("", _FILLER.sub("", rule.rstrip(".! ")))
    plain = re.sub(r"(?:,? and|,|,? or|,? nor) no ", " or ", plain, flags=re.I)
    for form, reword in _FORMS:
        if found := re.fullmatch(form, plain, re.I):
            rest = found["rest"] or ""
            if _TURNS.search(rest) or (form == _DESCRIPTION and _PRAISE.match(rest)):
                break
            return f"{found.expand(reword) if isinstance(reword, str) else reword(found)}."
    raise FopuError(
        f"It is not clear what {rule!r} forbids. Describe a post that breaks it, in one sentence, "
        f'such as "{_suggestion(plain)}" To have your own description taken as it stands, start '
        f'it with "{AS_WRITTEN}".'
    )


def _contains(found: re.Match[str]) -> str:
    thing = re.sub(r"\b(?:posts|comments|messages)\b", "content", found["rest"])
    return f"This text contains {thing[0].lower() + thing[1:] if thing[1:2].islower() else thing}"


def _is(found: re.Match[str]) -> str:
    is_a_person = re.match(r"an? ", found["rest"], re.I)
    return f"{'The author is being' if is_a_person else 'This text is'} {found['rest']}"


def _does(found: re.Match[str]) -> str:
    """Each verb of "deliberately insult, harass or threaten others" gets its ending."""
    verbs = re.match(r"((?:\w{4,}ly )?)([\w-]+(?:(?:,? or |,? and |, )[\w-]+)*)", found["rest"])
    if verbs is None:
        return f"This text {found['rest']}"
    ended = re.sub(r"(?!(?:or|and)\b)\b[\w-]+", lambda verb: _third_person(verb[0]), verbs[2])
    return f"This text {verbs[1]}{ended}{found['rest'][verbs.end() :]}"


def _third_person(verb: str) -> str:
    if re.search(r"[^aeiou]y$", verb := verb.lower()):
        return f"{verb[:-1]}ies"
    return {"have": "has"}.get(verb, verb + ("es" if re.search(r"[osxz]$|[cs]h$", verb) else "s"))


def _lacks(found: re.Match[str]) -> str:
    virtues = re.findall(_VIRTUE, found["virtues"].lower())
    vices = dict.fromkeys(_OPPOSITES[each] for each in virtues)
    return f"This text is {' or '.join(vices)}{found['rest'] or ''}"


def _suggestion(plain: str) -> str:
    if virtue := re.search(rf"\b(?:{_VIRTUE})\b(?! of)", plain.lower()):
        return f"This text is {_OPPOSITES[virtue[0]]}."
    if re.search(r"topic|relevant", plain, re.I):  # the model does not know what the topic is
        return "This text is about something other than cooking."
    if language := re.search(r"(\w+(?:ish|ese|an|ch)) only|\bin ([A-Z]\w+)$", plain):
        return f"This text is in a language other than {language[1] or language[2]}."
    if thing := re.search(r"\bnot (?:contain |be )?([\w -]+)$", plain):
        return f"This text contains {thing[1]}."
    if re.fullmatch(r"\w*(?:ism|phobia|spam|ing|ment)", plain, re.I):
        return f"This text contains {plain.lower()}."
    return "This text insults someone."


_DO_NOT = (
    rf"{_PEOPLE}(?:do not|don't|never|(?:must|may|should|shall) (?:not|never)|mustn't|"
    r"shouldn't|cannot|can't|are not allowed to) "
)
_NO = r"no(?! one\b| \w+ (?:is|are) )|zero tolerance (?:for|of)"
_DESCRIPTION = rf"(?:(?:this|the) {_POST}|the author) (?P<rest>.+)"
_WELL = r"with (?:respect|kindness|courtesy)|respectfully"
_OTHERS = r"others|everyone|each other|(?:\w+ )?(?:members|people|users)"
# Each form of a rule, and the template or the function that rewords it.
_FORMS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (_DESCRIPTION, r"\g<0>"),
    (r"(?:we )?(?:do not|don't) (?:allow|tolerate|permit|accept|want) (?P<rest>.+)", _contains),
    (rf"{_DO_NOT}(?:post|talk|write|argue) about (?P<rest>.+)", r"This text is about \1"),
    (rf"{_DO_NOT}(?:post|share|use|send|include|contain|engage in) (?P<rest>.+)", _contains),
    (rf"{_DO_NOT}be (?P<rest>.+)", _is),
    (rf"{_DO_NOT}(?P<rest>.+)", _does),
    (rf"(?:{_NO}|avoid|refrain from) (?P<rest>.+?)(?: allowed| permitted)?", _contains),
    (rf"(?P<rest>.+) {_BANNED}", _contains),
    (rf"{_MUST}(?:be|stay|remain|keep (?:it|things|\w+s)) {_VIRTUES}{_TOWARDS}", _lacks),
    (rf"{_MUST}treat (?P<rest>.+) (?:{_WELL})", r"This text is disrespectful to \1"),
    (rf"{_MUST}respect (?P<rest>{_OTHERS})", r"This text is disrespectful to \1"),
]
