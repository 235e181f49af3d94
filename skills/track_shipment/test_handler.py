import pytest

from shared.skill import SkillError
from track_shipment.handler import run


def test_gives_the_newest_status(ctx):
    shipment = run("ORD202601010002", ctx)
    assert (shipment["carrier"], shipment["status"]) == ("Example Express", "in_transit")


@pytest.mark.parametrize(
    ("order_id", "code"), [("ORD202601010003", "NOT_SHIPPED"), ("ORD000000000000", "ORDER_NOT_FOUND")]
)
def test_says_why_there_is_nothing_to_track(ctx, order_id, code):
    with pytest.raises(SkillError) as raised:
        run(order_id, ctx)
    assert raised.value.code == code
