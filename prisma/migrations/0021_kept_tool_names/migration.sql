-- A name such as `files.read` now gets a tool name with a hash. A skill that exists keeps the name that it was listed under.
ALTER TABLE "skills" ADD COLUMN "kept_tool_name" TEXT;

-- Where several skills shared a name, its calls reached the last of them.
UPDATE "skills" SET "kept_tool_name" = kept.plain
FROM (
  SELECT DISTINCT ON (plain) name, plain
  FROM "skills", regexp_replace(regexp_replace(name COLLATE "C", '[^A-Za-z0-9_-]+', '_', 'g'), '^([0-9-])', '_\1') AS plain
  WHERE name COLLATE "C" ~ '^[ -~]*$' AND plain <> name COLLATE "C" AND length(plain) <= 64
  ORDER BY plain, stable_id IS NULL, name COLLATE "C" DESC
) AS kept
WHERE "skills".name = kept.name COLLATE "default";
