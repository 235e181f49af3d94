ALTER TABLE "spans" ADD COLUMN "mcp_access" TEXT;
