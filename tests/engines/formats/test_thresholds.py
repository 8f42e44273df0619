"""Values at and beside thresholds, given to onnxruntime as doubles and after narrowing to float32."""

import numpy as np
import pandas as pd
import pytest

from sapwood.engines import BoostingRegressor, ForestRegressor
from sapwood.engines.formats.exporting import export_model
from sapwood.engines.formats.onnx_model import open_session
from sapwood.engines.trees.nodes import LEAF


@pytest.mark.parametrize("estimator", [BoostingRegressor, ForestRegressor])
def test_onnx_routes_values_at_a_threshold_as_the_model_does(estimator, tmp_path, assert_close):
    steps = np.repeat(np.arange(-40, 40), 30)
    model = estimator(n_estimators=5, n_jobs=1).fit(pd.DataFrame({"x": steps / 10}), steps % 3.0).model_
    cuts = np.unique(model.trees.threshold[model.trees.feature != LEAF])
    values = np.concatenate([(steps + 0.5) / 10, cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)])[
        :, None
    ]
    assert len(cuts) > 10
    export_model(model, "onnx", tmp_path / "model.onnx")
    session = open_session(tmp_path / "model.onnx")
    for given in (values, values.astype(np.float32).astype(float)):
        assert_close(model.predict(values), session.run(None, {"x": given})[0])
