import pytest

from check_return_policy.handler import run
from shared.shop import timestamp


@pytest.mark.parametrize(("days_ago", "allowed"), [(0, True), (29.9, True), (30.1, False)])
def test_allows_a_return_for_thirty_days(days_ago, allowed):
    assert run("delivered", timestamp(-days_ago))["allowed"] is allowed


def test_refuses_an_order_that_is_on_its_way():
    assert run("shipped") == {"allowed": False, "reason": "The order has not been delivered yet.", "return_by": None}


def test_refuses_a_final_sale():
    assert run("delivered", timestamp(), final_sale=True)["allowed"] is False
