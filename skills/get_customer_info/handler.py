from __future__ import annotations

import re

from shared.shop import Record, Shop
from shared.skill import Context, SkillError


def validate(customer_id: str | None = None, phone: str | None = None) -> str | None:
    return None if customer_id or phone else "请提供 customer_id 或 phone。"


def run(ctx: Context, customer_id: str | None = None, phone: str | None = None) -> Record:
    shop = Shop(ctx.data_dir)
    customers = shop.find("customers", customer_id=customer_id) if customer_id else shop.find("customers")
    if phone:
        customers = [customer for customer in customers if _digits(customer["phone"]) == _digits(phone)]
    if not customers:
        raise SkillError(
            "CUSTOMER_NOT_FOUND", "没有找到这位客户。", "请客户核对手机号，或提供一个订单号再用 query_order 查询。"
        )
    orders = shop.find("orders", customer_id=customers[0]["customer_id"])
    return {**customers[0], "order_ids": [order["order_id"] for order in orders]}


def _digits(phone: str) -> str:
    return re.sub(r"\D", "", phone)
