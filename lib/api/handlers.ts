import { wholeList } from '@/lib/core/page';
import * as access from '@/lib/features/access';
import { listAudit } from '@/lib/features/audit';
import * as registry from '@/lib/features/registry';
import * as traces from '@/lib/features/traces';
import type { InputOf, OperationId, OutputOf } from './contract';
import { openApiDocument } from './openapi';
import type { Call } from './services';

export type Handler<Id extends OperationId> = (call: Call, input: InputOf<Id>) => OutputOf<Id> | Promise<OutputOf<Id>>;

const done = (): Record<string, never> => ({});

/** Joins each operation of the contract to its feature. Permission and input have been checked. */
export const handlers: { [Id in OperationId]: Handler<Id> } = {
  execute: ({ executor, actor }, request) =>
    executor.execute(request, { actor, source: actor.type === 'person' ? 'playground' : 'api' }),

  listSkills: ({ catalogue, actor }, page) => registry.listSkills(catalogue, actor.role, page),
  getSkill: ({ catalogue, actor }, { name }) => registry.getSkill(catalogue, actor.role, name),
  updateSkill: (call, input) => registry.updateSkill(call, input).then(() => handlers.getSkill(call, input)),
  getSkillFile: ({ db, catalogue }, input) => registry.getSkillFile(db, catalogue, input),
  sync: (call) => call.rescan(call),
  listProblems: ({ db }) => registry.listProblems(db).then(wholeList),
  getReview: ({ db }, { id }) => registry.getReview(db, id),
  approveReview: (call, input) => registry.decideReview(call, 'approved', input),
  rejectReview: (call, input) => registry.decideReview(call, 'rejected', input),
  release: (call, input) =>
    registry.release(call, input.name, input.version).then(() => handlers.getSkill(call, input)),

  listCalls: ({ db, callLog }, query) => callLog.settle().then(() => traces.listCalls(db, query)),
  getTrace: ({ db, callLog }, { trace_id }) => callLog.settle().then(() => traces.getTrace(db, trace_id)),
  getVolume: ({ db, callLog, now }, filter) => callLog.settle().then(() => traces.getVolume(db, filter, now())),
  listActivity: ({ db, callLog, now }) =>
    callLog
      .settle()
      .then(() => traces.listActivity(db, now()))
      .then(wholeList),

  getMe: ({ actor: { type, id, name, role } }) => ({ type: type as OutputOf<'getMe'>['type'], id, name, role }),
  changePassword: (call, input) => access.changePassword(call, call.session?.id, input).then(done),
  previewLink: (call, { token }) => access.previewLink(call, token),
  acceptLink: (call, input) => access.acceptLink(call, input),
  listPeople: ({ db }) => access.listPeople(db).then(wholeList),
  updatePerson: (call, input) => access.setRole(call, input),
  removePerson: (call, { id }) => access.removePerson(call, id).then(done),
  createResetLink: (call, { id }) => access.issueResetLink(call, call.origin, { id }),
  listInvitations: (call) => access.listInvitations(call).then(wholeList),
  createInvitation: (call, input) => access.issueLink(call, call.origin, { ...input, purpose: 'invitation' }),
  revokeInvitation: (call, { id }) => access.revokeInvitation(call, id).then(done),
  listKeys: ({ db, keyring }) =>
    keyring
      .saveUse()
      .then(() => access.listKeys(db))
      .then(wholeList),
  createKey: (call, input) => access.createKey(call, input),
  revokeKey: (call, { id }) => access.revokeKey(call, id),
  listAudit: ({ db }, query) => listAudit(db, query),

  getOpenApi: () => openApiDocument(),
};
