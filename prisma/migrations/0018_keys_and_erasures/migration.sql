ALTER TABLE "api_keys"
  ADD COLUMN "skills" TEXT[] DEFAULT ARRAY[]::TEXT[],
  ADD COLUMN "expires_at" TIMESTAMPTZ(3),
  ADD COLUMN "rate_per_minute" INTEGER,
  ADD COLUMN "replaces" TEXT[] DEFAULT ARRAY[]::TEXT[],
  ADD COLUMN "replaced_by" TEXT,
  ADD COLUMN "alerted_at" TIMESTAMPTZ(3);

ALTER TABLE "feedback" ADD COLUMN "caller_replaces" TEXT[] DEFAULT ARRAY[]::TEXT[];

CREATE TABLE "erasures" (
  "pseudonym" TEXT NOT NULL,
  "at" TIMESTAMPTZ(3) NOT NULL,
  CONSTRAINT "erasures_pkey" PRIMARY KEY ("pseudonym")
);
CREATE INDEX "erasures_at_idx" ON "erasures"("at");

CREATE INDEX "spans_end_user_idx" ON "spans"("end_user") WHERE (end_user IS NOT NULL);
