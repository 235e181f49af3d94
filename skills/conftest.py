from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def ctx(tmp_path: Path) -> SimpleNamespace:
    """A `ctx` with a shop of its own. A test that needs `ctx.call` sets it."""
    return SimpleNamespace(data_dir=str(tmp_path), trace_id="trc_test", idempotency_key=None, shared={}, log=print)
