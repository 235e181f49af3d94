server:
  # SkillOps offers no prompts, and so no completion of their arguments.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - input-required-result-non-tool-request
  - completion-complete
  - caching:sep-2549-prompts-list-caching-hints
  # These read fixed test:// addresses, and every resource here is at skill://. mcp.test.ts covers reading.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # It expects a tool's call to change the list at once. Here a server's changed list waits for a review, and the
  # announcement follows the release, which mcp.test.ts covers.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
