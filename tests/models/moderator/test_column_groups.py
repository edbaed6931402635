import numpy as np
import pytest

from fopu import Moderator


def test_a_columns_value_is_not_merged_with_the_lexicons_group_of_that_name():
    texts = ["I am a Muslim", "Hello", "Good morning", "Good night"]
    model = Moderator().learn(texts, [0] * 4, groups=["other", "religion", "religion", None])
    rows = {group.name: group.rows for group in model.summary().groups}
    assert (rows["religion"], rows["religion (column)"], rows["other"]) == (1, 2, 1)


@pytest.mark.parametrize("seed", range(2))
def test_a_column_narrows_its_groups_gap_without_being_needed_to_score(posts, seed):
    """One side writes in a dialect and is more often abusive, so a model blames the dialect."""
    rng = np.random.default_rng(seed)
    side = rng.random(len(posts)) < np.where(posts.label, 0.75, 0.2)
    dialect = rng.choice(["Aye, pal. ", "Och, wee yin. ", "Dinnae fash. "], len(posts))
    texts, labels = np.where(side, dialect, "") + posts.text, posts.label.to_numpy()
    seen, unseen = slice(15_000), slice(30_000, None)

    def gap_and_mcc(**column):
        model = Moderator().learn(texts[seen], posts.reported[seen], **column)
        flagged, inside, truth = model.flag(texts[unseen]), side[unseen], labels[unseen]
        gaps = [
            flagged[rows & inside].mean() - flagged[rows & ~inside].mean()
            for rows in (truth, ~truth)
        ]
        return np.abs(gaps).sum(), np.corrcoef(flagged, truth)[0, 1]

    (gap, mcc), (plain_gap, plain_mcc) = gap_and_mcc(groups=side[seen]), gap_and_mcc()
    assert gap < 0.5 * plain_gap
    assert mcc > plain_mcc - 0.05
