-- Without this, a search for rare feedback reads all feedback.
CREATE INDEX "feedback_outcome_expect_skill_idx" ON "feedback"("outcome", "expect_skill");
