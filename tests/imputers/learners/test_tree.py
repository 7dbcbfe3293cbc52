import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from decision_eval.imputers.learners.tree import grow_tree
from tests.imputers.learners.learning import simulated


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("complexity", [1e-4, 1e-2])
def test_the_leaves_are_scikit_learn_s_under_the_same_limits(classes, complexity):
    x, y = simulated(1500, classes)
    x[:, 1], x[:, 2] = x[:, 1] > 1, x[:, 2].round()
    impurity = 1 - 1 / classes if classes else y.var()
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    oracle = kind(
        min_samples_leaf=40, min_samples_split=120, min_impurity_decrease=complexity * impurity, random_state=0
    )
    leaves = grow_tree(x, y, classes, 40, seed=1, complexity=complexity).leaves(x)
    assert len(set(leaves)) > 3 and adjusted_rand_score(leaves, oracle.fit(x, y).apply(x)) == 1


def test_a_column_with_one_value_gives_one_leaf():
    x = simulated(50)[0]
    assert not grow_tree(x, np.full(50, 3.0), 0, 5, seed=1).leaves(x).any()
