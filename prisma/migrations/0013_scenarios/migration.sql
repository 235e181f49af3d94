CREATE TABLE "scenarios" (
    "id" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "file" TEXT,
    "line" INTEGER,
    "body" JSON NOT NULL,
    "sent_with" TEXT[],
    "created_by" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "removed_by" TEXT,
    "removed_at" TIMESTAMPTZ(3),

    CONSTRAINT "scenarios_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "scenario_runs" (
    "id" TEXT NOT NULL,
    "started_at" TIMESTAMPTZ(3) NOT NULL,
    "started_by" TEXT NOT NULL,
    "results" JSON NOT NULL,
    "messages" JSON NOT NULL,

    CONSTRAINT "scenario_runs_pkey" PRIMARY KEY ("id")
);

CREATE INDEX "scenario_runs_started_at_idx" ON "scenario_runs"("started_at");
