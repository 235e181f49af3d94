from shared.shop import Record, Shop
from shared.skill import Context, SkillError


def run(order_id: str, ctx: Context) -> Record:
    shop = Shop(ctx.data_dir)
    order = shop.order(order_id)
    shipments = shop.find("shipments", order_id=order_id)
    if not shipments:
        raise SkillError(
            "NOT_SHIPPED",
            f"{order_id} is {order['status']} but has not left the warehouse.",
            "Tell the customer that tracking begins when the carrier collects the parcel.",
        )
    shipment = shipments[0]
    ctx.log(f"{shipment['carrier']} has scanned it {len(shipment['events'])} times.")
    return {**shipment, "status": shipment["events"][-1]["status"]}
