import * as access from '@/lib/control/access';
import type { accessOperations } from './access';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';

export const accessHandlers = defineHandlers<ControlOperations<typeof accessOperations>>()(
  ['keyring', 'catalogue', 'callLog', 'settings', 'sessions'],
  {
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
