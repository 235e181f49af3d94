ALTER TABLE "eval_cases" ADD COLUMN "wrong_choice" TEXT;

ALTER TABLE "feedback" ADD COLUMN "span_id" UUID;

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
