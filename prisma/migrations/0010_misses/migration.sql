ALTER TABLE "eval_cases" ADD COLUMN "wrong_choice" TEXT;

ALTER TABLE "feedback" ADD COLUMN "span_id" TEXT NOT NULL DEFAULT '',
    ADD COLUMN "confirmed" BOOLEAN NOT NULL DEFAULT false,
    DROP CONSTRAINT "feedback_pkey",
    ADD CONSTRAINT "feedback_pkey" PRIMARY KEY ("trace_id", "outcome", "skill", "expect_skill", "caller_id", "span_id");

CREATE TABLE "miss_decisions" (
    "id" TEXT NOT NULL,
    "action" TEXT NOT NULL,
    "miss_ids" TEXT[],
    "expect_skill" TEXT,
    "cases" JSONB NOT NULL,
    "actor_id" TEXT NOT NULL,
    "actor_name" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "miss_decisions_pkey" PRIMARY KEY ("id")
);
