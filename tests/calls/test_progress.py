"""verbose=True draws bars on standard error, and changes nothing else."""

import re

import pytest
from numpy.testing import assert_array_equal

import supportmeasure as smm
from makers import spread_bags

BUILDERS = {
    "classifier": (lambda verbose: smm.SMM(verbose=verbose), ["gram|kernel", "solv|train"]),
    "regressor": (lambda verbose: smm.SMMRegressor(verbose=verbose), ["gram|kernel", "solv|train"]),
    "search": (lambda verbose: smm.SearchCV(smm.SMM(), verbose=verbose), ["validation"]),
}


@pytest.mark.parametrize("name", BUILDERS)
def test_bars_appear_only_on_request(name, capfd, rng):
    (build, stages), (X, y) = BUILDERS[name], spread_bags(rng)
    quiet = build(False).fit(X, y)
    assert tuple(capfd.readouterr()) == ("", "")

    loud = build(True).fit(X, y)
    out, err = capfd.readouterr()
    assert out == ""
    for stage in stages:
        assert re.search(rf"(?i)({stage}).*%\|.*<", err), err  # a bar, then "elapsed<remaining"
    assert_array_equal(loud.predict(X), quiet.predict(X))
