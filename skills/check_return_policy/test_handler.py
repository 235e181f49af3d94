import pytest

from check_return_policy.handler import run
from shared.shop import timestamp


def check(ctx, status, delivered_at=None, final_sale=False):
    ctx.call = lambda skill, params: {"status": status, "delivered_at": delivered_at, "final_sale": final_sale}
    return run("ORD202601010001", ctx)


@pytest.mark.parametrize(("days_ago", "allowed"), [(0, True), (29.9, True), (30.1, False)])
def test_allows_a_return_for_thirty_days(ctx, days_ago, allowed):
    assert check(ctx, "delivered", timestamp(-days_ago))["allowed"] is allowed


def test_refuses_an_order_that_is_on_its_way(ctx):
    assert check(ctx, "shipped") == {
        "allowed": False,
        "reason": "The order has not been delivered yet.",
        "return_by": None,
    }


def test_refuses_a_final_sale(ctx):
    assert check(ctx, "delivered", timestamp(), final_sale=True)["allowed"] is False
