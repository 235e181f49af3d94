CREATE SCHEMA IF NOT EXISTS "public";

CREATE TABLE "install" (
    "id" INTEGER NOT NULL DEFAULT 1,
    "revision" INTEGER NOT NULL DEFAULT 0,
    "auth_secret" TEXT NOT NULL,
    "problems" JSON NOT NULL DEFAULT '[]',
    "sample" DOUBLE PRECISION,

    CONSTRAINT "install_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "audit_events" (
    "id" BIGSERIAL NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "actor_type" TEXT NOT NULL,
    "actor_id" TEXT NOT NULL,
    "actor_name" TEXT NOT NULL,
    "person_id" TEXT,
    "action" TEXT NOT NULL,
    "target" TEXT NOT NULL,
    "before" JSONB,
    "after" JSONB,

    CONSTRAINT "audit_events_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "skills" (
    "name" TEXT NOT NULL,
    "enabled" BOOLEAN NOT NULL,
    "stage" TEXT NOT NULL DEFAULT 'live',
    "stable_id" TEXT,
    "resets" INTEGER NOT NULL DEFAULT 0,
    "earlier" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "skills_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "versions" (
    "id" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "definition" JSON NOT NULL,
    "files" JSON NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "stable_at" TIMESTAMPTZ(3),

    CONSTRAINT "versions_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "blobs" (
    "hash" TEXT NOT NULL,
    "bytes" BYTEA NOT NULL,

    CONSTRAINT "blobs_pkey" PRIMARY KEY ("hash")
);

CREATE TABLE "sources" (
    "skill" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "seen" TEXT NOT NULL,
    "base" JSONB,
    "gone" BOOLEAN NOT NULL DEFAULT false,

    CONSTRAINT "sources_pkey" PRIMARY KEY ("skill","origin")
);

CREATE TABLE "upstreams" (
    "name" TEXT NOT NULL,
    "address" JSONB NOT NULL,
    "checked_at" TIMESTAMPTZ(3),
    "problems" TEXT[],

    CONSTRAINT "upstreams_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "reviews" (
    "id" TEXT NOT NULL,
    "thread" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "note" TEXT,
    "authors" TEXT[],
    "proposed_by" TEXT NOT NULL,
    "verdict" TEXT NOT NULL DEFAULT 'open',
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "reviews_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "proposals" (
    "review_id" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "version_id" TEXT NOT NULL,
    "base_id" TEXT,
    "state" TEXT NOT NULL DEFAULT 'pending',
    "outline" JSONB NOT NULL,
    "source" JSONB,

    CONSTRAINT "proposals_pkey" PRIMARY KEY ("review_id","skill")
);

CREATE TABLE "comments" (
    "id" SERIAL NOT NULL,
    "thread" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "author" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "text" TEXT,

    CONSTRAINT "comments_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "rollouts" (
    "id" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "version_id" TEXT NOT NULL,
    "control" TEXT,
    "salt" TEXT NOT NULL,
    "percent" INTEGER NOT NULL,
    "guard" BOOLEAN NOT NULL,
    "plan" INTEGER[],
    "step_minutes" DOUBLE PRECISION NOT NULL,
    "ceiling" DOUBLE PRECISION NOT NULL,
    "reroutes" BOOLEAN NOT NULL,
    "status" TEXT NOT NULL DEFAULT 'running',
    "started_at" TIMESTAMPTZ(3) NOT NULL,
    "started_by" TEXT NOT NULL,
    "step_at" TIMESTAMPTZ(3) NOT NULL,
    "ended_at" TIMESTAMPTZ(3),
    "ended_by" TEXT,
    "tally" JSONB NOT NULL,
    "cursor" JSONB NOT NULL,
    "revision" INTEGER NOT NULL DEFAULT 0,

    CONSTRAINT "rollouts_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "rollout_subjects" (
    "rollout_id" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "marks" INTEGER NOT NULL,

    CONSTRAINT "rollout_subjects_pkey" PRIMARY KEY ("rollout_id","subject")
);

CREATE TABLE "replicas" (
    "id" TEXT NOT NULL,
    "logged_until" TIMESTAMPTZ(3) NOT NULL,
    "unlogged" JSONB NOT NULL,

    CONSTRAINT "replicas_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "eval_cases" (
    "id" TEXT NOT NULL,
    "query" TEXT NOT NULL,
    "expect_skill" TEXT,
    "expect_params" JSONB,
    "key" TEXT NOT NULL,
    "created_by" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "eval_cases_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "eval_runs" (
    "id" TEXT NOT NULL,
    "started_at" TIMESTAMPTZ(3) NOT NULL,
    "started_by" TEXT NOT NULL,
    "scored" TEXT NOT NULL,
    "progress_at" TIMESTAMPTZ(3) NOT NULL,
    "error" TEXT,
    "result" JSON,

    CONSTRAINT "eval_runs_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "embeddings" (
    "key" TEXT NOT NULL,
    "vector" BYTEA NOT NULL,
    "used_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "embeddings_pkey" PRIMARY KEY ("key")
);

CREATE TABLE "feedback" (
    "trace_id" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "expect_skill" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "counted" BOOLEAN NOT NULL DEFAULT false,

    CONSTRAINT "feedback_pkey" PRIMARY KEY ("trace_id","outcome","skill","expect_skill")
);

CREATE TABLE "spans" (
    "id" UUID NOT NULL,
    "started_at" TIMESTAMPTZ(3) NOT NULL,
    "trace_id" TEXT NOT NULL,
    "parent_id" UUID,
    "kind" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "version" TEXT,
    "ok" BOOLEAN NOT NULL,
    "error_code" TEXT,
    "fallback" BOOLEAN NOT NULL,
    "dry_run" BOOLEAN NOT NULL,
    "latency_ms" DOUBLE PRECISION NOT NULL,
    "source" TEXT NOT NULL,
    "subject" TEXT,
    "key_id" TEXT,
    "caller" TEXT,
    "rollout_id" TEXT,
    "percent" SMALLINT,
    "arm" TEXT,
    "query" TEXT,
    "input" JSON,
    "output" JSON,
    "error" JSON,
    "printed" TEXT,
    "warnings" TEXT[],
    "terms" TEXT[],

    CONSTRAINT "spans_pkey" PRIMARY KEY ("started_at","id")
) PARTITION BY RANGE ("started_at");

CREATE TABLE "rollups" (
    "width" INTEGER NOT NULL,
    "bucket" TIMESTAMPTZ(3) NOT NULL,
    "skill" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "source" TEXT NOT NULL,
    "dry_run" BOOLEAN NOT NULL,
    "arm" TEXT NOT NULL,
    "error_code" TEXT NOT NULL,
    "fallback" BOOLEAN NOT NULL,
    "calls" INTEGER NOT NULL,
    "latency_sum_ms" DOUBLE PRECISION NOT NULL,
    "latency_bins" JSONB NOT NULL,

    CONSTRAINT "rollups_pkey" PRIMARY KEY ("width","bucket","skill","version","source","dry_run","arm","error_code","fallback")
);

CREATE TABLE "imported_ids" (
    "id" UUID NOT NULL,
    "imported_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "imported_ids_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "leases" (
    "id" TEXT NOT NULL,
    "folder" TEXT NOT NULL,
    "renewed_at" TIMESTAMPTZ(3) NOT NULL,
    "breakers" JSONB NOT NULL,

    CONSTRAINT "leases_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "keyed_calls" (
    "id" UUID NOT NULL,
    "skill" TEXT NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "recovery" TEXT NOT NULL,
    "owner" TEXT NOT NULL,
    "trace_id" TEXT NOT NULL,
    "span_id" UUID NOT NULL,
    "answer" JSON,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "keyed_calls_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "flow_runs" (
    "id" UUID NOT NULL,
    "skill" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "trace_id" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "owner" TEXT,
    "idle" BOOLEAN NOT NULL DEFAULT false,
    "state" JSON NOT NULL,
    "started_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "flow_runs_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "day_counts" (
    "day" TIMESTAMPTZ(3) NOT NULL,
    "measure" TEXT NOT NULL,
    "skill" TEXT NOT NULL,
    "other" TEXT NOT NULL,
    "sample" BOOLEAN NOT NULL,
    "count" INTEGER NOT NULL,

    CONSTRAINT "day_counts_pkey" PRIMARY KEY ("day","measure","skill","other","sample")
);

CREATE TABLE "digests" (
    "day" TIMESTAMPTZ(3) NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "fresh_until" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "digests_pkey" PRIMARY KEY ("day")
);

CREATE TABLE "reports" (
    "week" TEXT NOT NULL,
    "made_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "reports_pkey" PRIMARY KEY ("week")
);

CREATE TABLE "incidents" (
    "skill" TEXT NOT NULL,
    "since" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "incidents_pkey" PRIMARY KEY ("skill")
);

CREATE TABLE "webhooks" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "format" TEXT NOT NULL,
    "secret" TEXT,
    "topics" TEXT[],
    "locale" TEXT NOT NULL,
    "cursor" BIGINT NOT NULL,

    CONSTRAINT "webhooks_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "deliveries" (
    "id" UUID NOT NULL,
    "webhook_id" TEXT NOT NULL,
    "alert" JSON NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "status" TEXT NOT NULL DEFAULT 'pending',
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "error" TEXT,

    CONSTRAINT "deliveries_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "users" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "email_verified" BOOLEAN NOT NULL DEFAULT false,
    "image" TEXT,
    "role" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "users_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "sessions" (
    "id" TEXT NOT NULL,
    "token" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "ip_address" TEXT,
    "user_agent" TEXT,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "sessions_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "accounts" (
    "id" TEXT NOT NULL,
    "account_id" TEXT NOT NULL,
    "provider_id" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "password" TEXT,
    "access_token" TEXT,
    "refresh_token" TEXT,
    "id_token" TEXT,
    "access_token_expires_at" TIMESTAMPTZ(3),
    "refresh_token_expires_at" TIMESTAMPTZ(3),
    "scope" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "accounts_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "verifications" (
    "id" TEXT NOT NULL,
    "identifier" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "verifications_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "links" (
    "id" TEXT NOT NULL,
    "token_hash" TEXT NOT NULL,
    "purpose" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "email" TEXT,
    "user_id" TEXT,
    "created_by" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "links_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "api_keys" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "prefix" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "tags" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "created_by" TEXT,
    "created_by_name" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "last_used_at" TIMESTAMPTZ(3),
    "revoked_at" TIMESTAMPTZ(3),

    CONSTRAINT "api_keys_pkey" PRIMARY KEY ("id")
);

CREATE INDEX "audit_events_target_id_idx" ON "audit_events"("target", "id");

CREATE UNIQUE INDEX "skills_stable_id_key" ON "skills"("stable_id");

CREATE UNIQUE INDEX "versions_skill_version_key" ON "versions"("skill", "version");

CREATE UNIQUE INDEX "versions_skill_hash_key" ON "versions"("skill", "hash");

CREATE INDEX "reviews_verdict_created_at_idx" ON "reviews"("verdict", "created_at");

CREATE INDEX "reviews_thread_idx" ON "reviews"("thread");

CREATE INDEX "proposals_skill_idx" ON "proposals"("skill");

CREATE INDEX "proposals_version_id_idx" ON "proposals"("version_id");

CREATE INDEX "comments_thread_idx" ON "comments"("thread");

CREATE INDEX "rollouts_started_at_idx" ON "rollouts"("started_at");

CREATE UNIQUE INDEX "rollouts_skill_key" ON "rollouts"("skill") WHERE (status = 'running'::text);

CREATE UNIQUE INDEX "eval_cases_key_key" ON "eval_cases"("key");

CREATE INDEX "eval_cases_expect_skill_idx" ON "eval_cases"("expect_skill");

CREATE INDEX "eval_runs_started_at_idx" ON "eval_runs"("started_at");

CREATE INDEX "feedback_at_idx" ON "feedback"("at");

CREATE INDEX "feedback_uncounted_idx" ON "feedback"("at") WHERE (NOT counted);

CREATE INDEX "spans_trace_id_idx" ON "spans"("trace_id");

CREATE INDEX "spans_skill_started_at_idx" ON "spans"("skill", "started_at");

CREATE INDEX "spans_subject_idx" ON "spans"("subject") WHERE (subject IS NOT NULL);

CREATE INDEX "spans_failed_idx" ON "spans"("started_at") WHERE (NOT ok);

CREATE INDEX "spans_queries_idx" ON "spans"("started_at") WHERE (query IS NOT NULL);

CREATE INDEX "spans_terms_idx" ON "spans" USING GIN ("terms");

CREATE INDEX "rollups_skill_width_bucket_idx" ON "rollups"("skill", "width", "bucket");

CREATE INDEX "imported_ids_imported_at_idx" ON "imported_ids"("imported_at");

CREATE INDEX "keyed_calls_expires_at_idx" ON "keyed_calls"("expires_at");

CREATE INDEX "keyed_calls_status_idx" ON "keyed_calls"("status") WHERE (status <> 'done'::text);

CREATE INDEX "flow_runs_skill_started_at_idx" ON "flow_runs"("skill", "started_at");

CREATE INDEX "flow_runs_status_started_at_idx" ON "flow_runs"("status", "started_at");

CREATE INDEX "flow_runs_owner_idx" ON "flow_runs"("owner") WHERE (owner IS NOT NULL);

CREATE INDEX "deliveries_created_at_idx" ON "deliveries"("created_at");

CREATE UNIQUE INDEX "users_email_key" ON "users"("email");

CREATE UNIQUE INDEX "sessions_token_key" ON "sessions"("token");

CREATE INDEX "sessions_user_id_idx" ON "sessions"("user_id");

CREATE INDEX "accounts_user_id_idx" ON "accounts"("user_id");

CREATE INDEX "verifications_identifier_idx" ON "verifications"("identifier");

CREATE UNIQUE INDEX "links_token_hash_key" ON "links"("token_hash");

CREATE UNIQUE INDEX "api_keys_hash_key" ON "api_keys"("hash");

ALTER TABLE "skills" ADD CONSTRAINT "skills_stable_id_fkey" FOREIGN KEY ("stable_id") REFERENCES "versions"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "versions" ADD CONSTRAINT "versions_skill_fkey" FOREIGN KEY ("skill") REFERENCES "skills"("name") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "sources" ADD CONSTRAINT "sources_skill_fkey" FOREIGN KEY ("skill") REFERENCES "skills"("name") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "proposals" ADD CONSTRAINT "proposals_review_id_fkey" FOREIGN KEY ("review_id") REFERENCES "reviews"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "proposals" ADD CONSTRAINT "proposals_version_id_fkey" FOREIGN KEY ("version_id") REFERENCES "versions"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "proposals" ADD CONSTRAINT "proposals_base_id_fkey" FOREIGN KEY ("base_id") REFERENCES "versions"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "rollouts" ADD CONSTRAINT "rollouts_version_id_fkey" FOREIGN KEY ("version_id") REFERENCES "versions"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "rollout_subjects" ADD CONSTRAINT "rollout_subjects_rollout_id_fkey" FOREIGN KEY ("rollout_id") REFERENCES "rollouts"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "deliveries" ADD CONSTRAINT "deliveries_webhook_id_fkey" FOREIGN KEY ("webhook_id") REFERENCES "webhooks"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "sessions" ADD CONSTRAINT "sessions_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "accounts" ADD CONSTRAINT "accounts_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "links" ADD CONSTRAINT "links_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- One partition of spans for each UTC day, in a schema that Prisma does not compare with its own.
CREATE SCHEMA IF NOT EXISTS "span_days";

CREATE FUNCTION ensure_span_day(day date) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  part text := format('span_days.%I', to_char(day, '"d"YYYYMMDD'));
BEGIN
  IF to_regclass(part) IS NOT NULL THEN RETURN; END IF;
  PERFORM pg_advisory_xact_lock(hashtext('skillops.span_days'));
  EXECUTE format(
    'CREATE TABLE IF NOT EXISTS %s PARTITION OF spans FOR VALUES FROM (%L) TO (%L)',
    part, day::timestamp AT TIME ZONE 'UTC', (day + 1)::timestamp AT TIME ZONE 'UTC');
END $$;

-- Bin n holds latencies up to 1.08^n ms, so its middle is within 4% of any of them, and histograms merge by addition.
CREATE FUNCTION latency_bin(ms double precision) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
  SELECT ceil(ln(greatest(ms, 0.01::float8)) / ln(1.08::float8))::integer
$$;

CREATE FUNCTION add_latency_bins(a jsonb, b jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
  SELECT a || coalesce(jsonb_object_agg(key, value::integer + coalesce((a ->> key)::integer, 0)), '{}')
  FROM jsonb_each_text(b)
$$;
