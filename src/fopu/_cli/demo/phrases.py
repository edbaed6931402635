"""The wording of the synthetic forum. A `{slot}` is filled from `WORDS`."""


def _choices(text: str) -> tuple[str, ...]:
    return tuple(choice.strip() for choice in text.split("|"))


WORDS = {
    "thing": _choices(
        """bike lane | bus timetable | seed swap | repair cafe | parking plan | pub quiz |
        library app | compost scheme | street party | river path | choir rota | chess night |
        market stall | tool shed | newsletter | playground | film club | budget | recycling guide |
        footbridge | bake sale | noticeboard | running route | allotment map | petition | mural"""
    ),
    "place": _choices(
        """the old mill | the station | the north gate | the school hall | the canal | the square |
        the sports centre | the orchard | the harbour | the town hall | the bakery | the depot"""
    ),
    "day": _choices(
        """on Monday | on Tuesday | on Thursday | on Saturday | last week | this morning |
        over the summer | at the weekend | after lunch | in March | in October | yesterday"""
    ),
    "good": _choices("useful | lovely | clear | tidy | welcome | brilliant | sensible | handy"),
    "bad": _choices(
        """stupid | useless | pathetic | ridiculous | clueless | hopeless | worthless | dim |
        brainless | tedious | daft | embarrassing | insufferable | witless | laughable"""
    ),
    "fool": _choices(
        """idiot | clown | fool | loser | moron | liar | fraud | windbag | muppet | nitwit | bore |
        buffoon | twit | dolt | crybaby | blockhead | hypocrite | numbskull | pest | dunce"""
    ),
    "person": _choices("neighbour | parent | student | volunteer | driver | teacher | resident"),
    "wares": _choices("watches | pills | followers | essays | coins | sunglasses"),
    "shop": _choices("deals.example | bargains.example | win-big.example"),
    "identity": _choices(
        """gay | lesbian | bisexual | gay | trans | transgender | nonbinary | Muslim | Jewish |
        Muslim | Sikh | Black | Asian | Latino | Black | deaf | autistic | disabled"""
    ),
}

SMALL_TALK = _choices(
    """I walked past the {thing} {day}. | Does anyone know who runs the {thing}? |
    The {thing} moves to {place} {day}. | We talked about the {thing} at {place}. |
    There was a queue at {place} {day}. | I put the notes on the {thing} online. |
    About the {thing} near {place}: | My {person} mentioned the {thing} {day}. |
    The vote on the {thing} was {day}. | You posted about the {thing} {day}. |
    I read your reply about the {thing}. | Photos from {place} are up."""
)

FRIENDLY = _choices(
    """Thanks, that is really {good}. | What a {good} idea. | Count me in. | See you at {place}. |
    You did a {good} job on the {thing}. | Happy to help {day}. | Could you share the link? |
    I disagree, but you make a fair point. | Welcome to the forum! | Let me know what you need. |
    The new {thing} looks {good}. | You are right, I had the date wrong. | Tea is on me."""
)

# Rude words that are aimed at no one.
GRUMBLES = _choices(
    """The {thing} is {bad}. | I felt like a {fool} at {place}. | What a {bad} rule. |
    Sorry, that was {bad} of me. | Please do not call anyone a {fool}. |
    You are not a {fool} for asking. | My {bad} phone ate your message."""
)

# Teasing between friends or a dig at a stranger: the text alone cannot say which.
BARBS = _choices(
    """Did you even read it? | Oh, here we go again. | Well, you would say that. |
    Give it a rest. | Nobody is surprised. | Good luck with that. | Are you serious? |
    That explains a lot. | Sure, whatever you say. | Trust you to bring that up."""
)

INSULTS = _choices(
    """You are a {bad} {fool}. | Shut up, {fool}. | Get lost, you {fool}. | What a {fool} you are. |
    Only a {fool} like you would write that. | You are too {bad} for this forum. |
    Nobody wants you here, {fool}. | Go away, you {bad} {fool}. | Everyone thinks you are {bad}. |
    Stop posting, {fool}. | You and your {bad} {thing} can get lost. | Learn to read, {fool}."""
)

MENTIONS = _choices(
    """So you are {identity}. | The {identity} group meets at {place}. |
    This is about the {identity} {person}. | I hear the new {person} is {identity}. |
    Another post from a {identity} {person}. | Ask the {identity} members about the {thing}. |
    My {person} is {identity}. | Speaking as a {identity} {person}:"""
)

SPAM = _choices(
    """Cheap {wares} for your {thing}, order at <a href="https://{shop}/offer">our shop</a>! |
    I made a fortune {day} selling {wares}. Ask me how: https://{shop}/join |
    <b>Free {wares}</b> near {place}, today only: <a href="https://{shop}">click here</a> |
    Great post about the {thing}. Best prices on {wares} at https://{shop}/sale"""
)
