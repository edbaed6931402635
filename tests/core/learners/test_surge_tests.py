from fopu._core.learners import surges


def test_foresight_in_calm_times_does_not_vouch_for_a_later_raid():
    surge = surges.calm()
    for _ in range(200):  # at the usual pace, and the latest weights foresee each
        for post in range(40):
            surges.note_post(surge, 1.0, (-1.0) ** post, 0.05)
        surges.note_report(surge, 8.0, 0.0, 1.0)
        assert surges.note_report(surge, 0.5, 3.0, 1.0) == surges.GOES_ON
    outcomes = {surges.note_report(surge, 0.1, (-1.0) ** at, 1.0) for at in range(30)}
    assert outcomes == {surges.GOES_ON}
    assert surge[surges.IS_ON]
