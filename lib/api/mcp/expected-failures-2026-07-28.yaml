server:
  # It expects a tool's call to change the list at once. Here a server's changed list waits for a review, and the
  # announcement follows the release, which mcp.test.ts covers.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
