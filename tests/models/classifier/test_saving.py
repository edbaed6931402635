from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import fopu
from fopu import Fairness, FlagBudget, FOPUClassifier, FopuError
from fopu._base import modelfile


@pytest.mark.parametrize("learner", ["linear", "mlp"])
def test_saving_midway_equals_an_unbroken_run(table, need, tmp_path, learner):
    need(learner == "linear" or find_spec("torch"), "needs PyTorch")

    def learn(model, seed):
        rows = table(1100, seed)
        X, y = pd.DataFrame(rows.X, columns=list("wxyz")), np.where(rows.reported, "yes", "no")
        return model.partial_fit(X, y, sensitive_features=rows.group), X

    settings = {"fairness": Fairness(strength=2), "threshold": FlagBudget(0.2)}
    unbroken, _ = learn(FOPUClassifier(learner, **settings), 0)
    unbroken.save(tmp_path / "half.fopu")
    resumed, X = learn(fopu.load(tmp_path / "half.fopu"), 1)
    learn(unbroken, 1)

    assert np.array_equal(resumed.decision_function(X), unbroken.decision_function(X))
    assert resumed.summary() == unbroken.summary()
    assert set(resumed.predict(X)) == {"no", "yes"}
    with pytest.raises(ValueError, match="feature names"):
        resumed.predict(X[list("zyxw")])


def test_a_file_whose_parts_disagree_is_refused(tmp_path):
    path = tmp_path / "model.fopu"
    FOPUClassifier().partial_fit(np.eye(3), [0, 1, 0]).save(path)
    state = modelfile.load(path)
    state["scaler"]["columns"] = np.zeros((3, 9))
    modelfile.save(path, state)
    with pytest.raises(FopuError, match="damaged"):
        fopu.load(path)
