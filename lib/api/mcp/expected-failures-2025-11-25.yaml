server:
  # SkillOps offers no prompts, and so no completion of their arguments.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  # These read fixed test:// addresses, and every resource here is at skill://. mcp.test.ts covers reading.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # These need a stored session, which would tie a client to one replica.
  - resources-subscribe
  - resources-unsubscribe
