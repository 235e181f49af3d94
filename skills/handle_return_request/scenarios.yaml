# Reads run against a new shop. Writes are mocked, unless `real` names them.
- name: A delivered order is returned, and the customer is told
  input: { order_id: ORD202601010001 }
  real: [create_return_order]
  mocks:
    send_order_notification: &sent
      result: { notification_id: MSG1, channel: sms, recipient: "+1 555 0100", text: We have opened a return. }
  expect:
    data: { allowed: true, return_id: RET20260101000101 }

- name: An order that is out of time opens no return and sends nothing
  input: { order_id: ORD202601010004 }
  edge: true
  expect:
    data: { allowed: false }
    calls: [query_order, query_order, check_return_policy, query_order]

- name: An order that is still on its way is refused by the rule
  input: { order_id: ORD202601010002 }
  edge: true
  expect: { error: RULE_DENIED, calls: [query_order] }

- name: If the return cannot be opened, no confirmation is sent
  input: { order_id: ORD202601010001 }
  edge: true
  mocks:
    check_return_policy: &allowed
      result: { allowed: true, reason: It can be returned., return_by: null }
    create_return_order: { error: { code: RETURN_ALREADY_OPEN } }
  expect: { error: RETURN_ALREADY_OPEN, calls: [query_order, query_order, check_return_policy, create_return_order] }

- name: A request that is sent twice opens one return and sends one message
  input: { order_id: ORD202601010001 }
  repeat: 2
  idempotency_key: click-1
  edge: true
  mocks:
    check_return_policy: *allowed
    create_return_order:
      result: { return_id: RET20260101000101, order_id: ORD202601010001, status: open, refund_cents: 5800 }
    send_order_notification: *sent
  expect:
    replayed: true
    calls: [query_order, query_order, check_return_policy, create_return_order, send_order_notification]

- name: An order number with spaces is refused before anything runs
  input: { order_id: ORD 2026 0101 0001 }
  edge: true
  expect: { error: INVALID_PARAMS, calls: [] }
