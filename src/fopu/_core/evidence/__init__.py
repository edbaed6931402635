"""The one model of reports, which the learner and the audit share.

    P(reported | score) = false_rate + (rate - false_rate) * P(positive | score)

It holds for each population: all posts, a group, or the posts outside a group. A hidden post could
not be reported, so it says nothing of that curve, but it still belongs to its population.

`curve` fits the model quickly, for learning. `posterior` samples it, with room for the ways in
which real readers depart from it, for every figure that is shown with a range.
"""
