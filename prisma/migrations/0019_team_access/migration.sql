ALTER TABLE "memberships" ADD COLUMN "groups" TEXT[] DEFAULT ARRAY[]::TEXT[], ADD COLUMN "confirmed_until" TIMESTAMPTZ(3);
ALTER TABLE "links" ADD COLUMN "team" TEXT, ADD COLUMN "team_role" TEXT, ADD COLUMN "by_team_admin" BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE "users" ADD COLUMN "unconfirmed_email" BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE "webhooks" ADD COLUMN "team" TEXT;

CREATE TABLE "sign_on_groups" (
  "team" TEXT NOT NULL,
  "name" TEXT NOT NULL,
  "role" TEXT NOT NULL,
  CONSTRAINT "sign_on_groups_pkey" PRIMARY KEY ("team", "name")
);
