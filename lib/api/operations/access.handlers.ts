import type { z } from 'zod';
import * as access from '@/lib/control/access';
import type { accessOperations } from './access';
import { defineHandlers } from './handler';

export const accessHandlers = defineHandlers<typeof accessOperations>()(
  ['keyring', 'catalogue', 'callLog', 'settings', 'sessions'],
  {
    getMe: ({ actor: { type, id, name, role, teams = [] }, session, settings, catalogue }) => ({
      type: type as z.output<typeof accessOperations.getMe.output>['type'],
      id,
      name,
      role,
      teams,
      paused_teams: session?.pausedTeams ?? [],
      has_teams: catalogue.teams.length > 0,
      install: settings.name,
      has_chat_model: settings.chat !== null,
    }),
    changePassword: access.changePassword,
    getSignIn: ({ settings }) => ({ sso: settings.oidc !== null }),
    previewLink: access.previewLink,
    acceptLink: access.acceptLink,
    previewConsent: access.previewConsent,
    decideConsent: access.decideConsent,
    listGrants: access.listGrants,
    revokeGrant: access.revokeGrant,
    listPeople: access.listPeople,
    updatePerson: access.setRole,
    removePerson: access.removePerson,
    createResetLink: access.issueResetLink,
    listInvitations: access.listInvitations,
    createInvitation: access.createInvitation,
    revokeInvitation: access.revokeInvitation,
  },
);
