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
  # A call has one answer. What a handler prints goes to its trace, masked, and not to the client.
  - logging-set-level
  - tools-call-with-logging
  - tools-call-with-progress
  # A skill cannot ask the client's model or user anything.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # These need a stored session, which would tie a client to one replica.
  - resources-subscribe
  - resources-unsubscribe
