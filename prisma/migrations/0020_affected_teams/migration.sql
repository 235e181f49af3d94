ALTER TABLE "reviews" ADD COLUMN "affected_teams" JSONB;
