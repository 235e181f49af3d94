ALTER TABLE "spans" ADD COLUMN "startup_ms" DOUBLE PRECISION;
ALTER TABLE "feedback" ADD COLUMN "postponed_to" TIMESTAMPTZ(3);
CREATE INDEX "feedback_postponed_to_idx" ON "feedback"("postponed_to") WHERE (postponed_to IS NOT NULL);
