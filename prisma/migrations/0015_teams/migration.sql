CREATE TABLE "teams" (
  "name" TEXT NOT NULL,
  "created_at" TIMESTAMPTZ(3) NOT NULL,
  CONSTRAINT "teams_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "memberships" (
  "team" TEXT NOT NULL,
  "user_id" TEXT NOT NULL,
  "role" TEXT NOT NULL,
  CONSTRAINT "memberships_pkey" PRIMARY KEY ("team", "user_id"),
  CONSTRAINT "memberships_team_fkey" FOREIGN KEY ("team") REFERENCES "teams"("name") ON DELETE CASCADE ON UPDATE CASCADE,
  CONSTRAINT "memberships_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE INDEX "memberships_user_id_idx" ON "memberships"("user_id");

ALTER TABLE "skills" ADD COLUMN "team" TEXT, ADD COLUMN "shared_with" TEXT[] DEFAULT ARRAY[]::TEXT[];
ALTER TABLE "upstreams" ADD COLUMN "team" TEXT;
ALTER TABLE "api_keys" ADD COLUMN "team" TEXT;
