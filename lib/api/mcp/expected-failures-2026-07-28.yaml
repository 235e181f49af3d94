server:
  # SkillOps offers no prompts, and so no completion of their arguments.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  - caching:sep-2549-prompts-list-caching-hints
  # These read fixed test:// addresses, and every resource here is at skill://. mcp.test.ts covers reading.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # A call has one answer. What a handler prints goes to its trace, masked, and not to the client.
  - tools-call-with-progress
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # A skill cannot ask the client's model or user anything, so it needs no capability of the client's.
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  # It expects a tool's call to change the list, which here takes an operator. mcp.test.ts covers the announcement.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
