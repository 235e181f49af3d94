import { expect, test } from 'vitest';
import { fieldAt, namedPath } from './field-paths';

test.each([
  ['plan.2', { name: 'plan', inside: ['2'] }],
  ['step_minutes', { name: 'minutes', inside: [] }],
  ['cases.0.expect_params.size', { name: 'params', inside: ['size'] }],
  ['headers.name', { name: 'headers', inside: ['name'] }],
  ['floorplan', undefined],
  ['', undefined],
])('a fault at %j belongs to %j', (path, field) => {
  expect(fieldAt(path, ['name', 'plan', 'minutes', 'params', 'headers'])).toEqual(field);
});

test.each([
  ['timeout_ms', '<timeout_ms>'],
  ['cases.0.expect_params.name', '<cases>.<0>.<expect_params>.name'],
  ['input.name', '<input>.name'],
])('only our own fields in %s are named', (path, named) => {
  expect(namedPath(path, (field) => `<${field}>`)).toBe(named);
});
