CREATE TABLE "upstream_clients" (
  "id" TEXT NOT NULL,
  "sealed" TEXT NOT NULL,
  CONSTRAINT "upstream_clients_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "upstream_accounts" (
  "id" TEXT NOT NULL,
  "server" TEXT NOT NULL,
  "end_user" TEXT NOT NULL,
  "sealed" TEXT,
  "refreshes" INTEGER NOT NULL DEFAULT 0,
  "refreshing_until" TIMESTAMPTZ(3),
  "connected_at" TIMESTAMPTZ(3) NOT NULL,
  "connected_by" TEXT,
  CONSTRAINT "upstream_accounts_pkey" PRIMARY KEY ("id")
);

CREATE UNIQUE INDEX "upstream_accounts_server_end_user_key" ON "upstream_accounts"("server", "end_user");

CREATE TABLE "account_links" (
  "id" TEXT NOT NULL,
  "server" TEXT NOT NULL,
  "end_user" TEXT NOT NULL,
  "scope" TEXT,
  "admin" JSONB,
  "expires_at" TIMESTAMPTZ(3) NOT NULL,
  "proof_hash" TEXT,
  "sealed" TEXT,
  CONSTRAINT "account_links_pkey" PRIMARY KEY ("id")
);

CREATE UNIQUE INDEX "account_links_proof_hash_key" ON "account_links"("proof_hash");
