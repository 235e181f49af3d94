import pytest

from get_customer_info.handler import run, validate
from shared.skill import SkillError


def test_finds_a_customer_by_phone_however_it_is_spaced(ctx):
    customer = run(ctx, phone="1 (202) 555 0102")
    assert customer["customer_id"] == "CUS1002"
    assert customer["order_ids"] == ["ORD202601010002", "ORD202601010005"]


def test_id_and_phone_must_agree(ctx):
    with pytest.raises(SkillError, match="没有找到"):
        run(ctx, customer_id="CUS1001", phone="+1-202-555-0102")


def test_needs_something_to_search_by():
    assert validate() is not None
    assert validate(customer_id="CUS1001") is None
