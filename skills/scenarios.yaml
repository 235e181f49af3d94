# Whole tasks, most of them from the customer's first words. `skillops eval skills` runs them.
- name: A customer starts a return
  query: I want to return my order
  skill: create_return_order
  input: { order_id: ORD202601010001 }
  real: [create_return_order]
  expect:
    data: { status: open, refund_cents: 5800 }

- name: 客户撤销退货
  query: 退货不办了，撤销吧
  skill: cancel_return_order
  input: { return_id: RET20260101000601 }
  real: [cancel_return_order]
  expect:
    data: { status: cancelled }

- name: A return after thirty days is not allowed
  query: Can I still return order ORD202601010004?
  skill: check_return_policy
  input: { order_id: ORD202601010004 }
  edge: true
  expect:
    data: { allowed: false }
    calls: [query_order]

- name: A final sale cannot be returned
  skill: create_return_order
  input: { order_id: ORD202601010005 }
  real: [create_return_order]
  edge: true
  expect: { error: VALIDATE_FAILED }

- name: 客户查询快递
  query: 包裹现在在哪里
  skill: track_shipment
  input: { order_id: ORD202601010002 }
  expect:
    data: { order_id: ORD202601010002 }

- name: An order number with spaces is found in a message
  skill: parse_order_context
  input: { text: "It is about ord 2026 0101 0001, the kettle." }
  edge: true
  expect:
    data: { order_id: ORD202601010001 }

- name: A reply still comes when tracking is down
  skill: compose_order_reply
  input: { order_id: ORD202601010002 }
  mocks:
    track_shipment: { error: { code: NETWORK_UNAVAILABLE } }
  edge: true
  expect: { ok: true, calls: [query_order, track_shipment] }

- name: A question about something else finds no skill
  query: tell me a joke
  expect: { error: SKILL_NOT_FOUND }
