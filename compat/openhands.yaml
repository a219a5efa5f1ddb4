# What paws follows of OpenHands, and what became of each part. docs/api.md says how to move the pin.
# A disposition is ported, deviation, excluded, or deferred; until says what would bring a part back.
sdk: {repository: OpenHands/software-agent-sdk, commit: 611629e6999ad398dc49c761721eefe18d5e6bd9, version: 1.43.1}
client: {package: "@openhands/typescript-client", version: 1.61.0}

# A file belongs to the subsystem with the longest path that holds it.
subsystems:
  - name: agent and events
    disposition: deviation
    reason: The step is stateless, and a tool that may have acted is never run again. The log has its own events, which the API translates.
    packages: [agentcore]
    paths:
      - openhands-sdk/openhands/sdk/agent
      - openhands-sdk/openhands/sdk/event
      - openhands-sdk/openhands/sdk/tool
  - name: conversations and replay
    disposition: ported
    reason: State is a fold of an append-only log, which can be paused, resumed and forked.
    packages: [agentcore, coordinator/chats]
    paths:
      - openhands-sdk/openhands/sdk/conversation
      - openhands-sdk/openhands/sdk/io
  - name: goals and critics
    disposition: deferred
    reason: Each adds model calls to every answer.
    until: A measured gain in answers outweighs that cost.
    paths:
      - openhands-sdk/openhands/sdk/conversation/goal
      - openhands-sdk/openhands/sdk/critic
      - openhands-sdk/openhands/sdk/agent/critic_mixin.py
  - name: foreign agents (ACP)
    disposition: excluded
    reason: Their model calls and tools would bypass the ledger and the sandbox.
    paths:
      - openhands-sdk/openhands/sdk/agent/acp_agent.py
      - openhands-sdk/openhands/sdk/agent/acp_file_credentials.py
      - openhands-sdk/openhands/sdk/agent/acp_models.py
      - openhands-sdk/openhands/sdk/agent/acp_tracing.py
  - name: context and condensing
    disposition: deviation
    reason: Condensing goes by tokens and not by the number of events. Until then the prompt only grows at its end, to keep the provider's cache.
    packages: [agentcore/condense]
    paths:
      - openhands-sdk/openhands/sdk/context
  - name: models and metrics
    disposition: deviation
    reason: Each protocol has its own client, and unknown usage is never counted as 0.
    packages: [llm, accounting]
    paths:
      - openhands-sdk/openhands/sdk/llm
  - name: ChatGPT login
    disposition: ported
    reason: The device login shares its file with OpenHands.
    packages: [subscription]
    paths:
      - openhands-sdk/openhands/sdk/llm/auth
  - name: confirmation
    disposition: deviation
    reason: Risky actions need approval by default, and an approval is bound to one action.
    packages: [agentcore, agentcore/security]
    paths:
      - openhands-sdk/openhands/sdk/security
  - name: secrets
    disposition: deviation
    reason: A command gets only those that the config names for its chat. Any of 8 characters or more is masked in all output.
    packages: [agentcore]
    paths:
      - openhands-sdk/openhands/sdk/secret
      - openhands-sdk/openhands/sdk/credential.py
  - name: settings and profiles
    disposition: deviation
    reason: One checked config file holds them.
    packages: [internal/config]
    paths:
      - openhands-sdk/openhands/sdk/settings
      - openhands-sdk/openhands/sdk/profiles
      - openhands-tools/openhands/tools/preset
  - name: MCP
    disposition: ported
    reason: Over stdio and streamable HTTP.
    packages: [agentcore/tools/mcp]
    paths:
      - openhands-sdk/openhands/sdk/mcp
  - name: skills
    disposition: ported
    reason: SKILL.md and AGENTS.md are read as they are.
    packages: [agentcore/skills, coordinator/memory]
    paths:
      - openhands-sdk/openhands/sdk/skills
  - name: hooks
    disposition: ported
    reason: The owner's commands can block a tool or a message.
    packages: [agentcore/hooks]
    paths:
      - openhands-sdk/openhands/sdk/hooks
  - name: sub-agents
    disposition: ported
    reason: Children run side by side, on their parent's rights and budget. They cannot ask for approval.
    packages: [coordinator]
    paths:
      - openhands-sdk/openhands/sdk/subagent
      - openhands-tools/openhands/tools/delegate
      - openhands-tools/openhands/tools/task
  - name: terminal and Python
    disposition: ported
    reason: A persistent shell in the sandbox, with a persistent Python interpreter beside it.
    packages: [agentcore/tools/terminal, agentcore/tools/python]
    paths:
      - openhands-tools/openhands/tools/terminal
  - name: file editor
    disposition: ported
    reason: The same commands, confined to the workspace.
    packages: [agentcore/tools/fileeditor]
    paths:
      - openhands-tools/openhands/tools/file_editor
  - name: task tracker
    disposition: ported
    reason: The plan is kept in the conversation.
    packages: [agentcore/tools/planning]
    paths:
      - openhands-tools/openhands/tools/task_tracker
  - name: browser
    disposition: ported
    reason: It drives a Chromium found on the host.
    packages: [agentcore/tools/browser]
    paths:
      - openhands-tools/openhands/tools/browser_use
  - name: further tools
    disposition: excluded
    reason: They serve coding presets. The terminal and the editor cover what a chat needs, in a smaller prompt.
    paths:
      - openhands-tools/openhands/tools/apply_patch
      - openhands-tools/openhands/tools/gemini
      - openhands-tools/openhands/tools/glob
      - openhands-tools/openhands/tools/grep
      - openhands-tools/openhands/tools/planning_file_editor
      - openhands-tools/openhands/tools/tom_consult
      - openhands-tools/openhands/tools/workflow
  - name: workspaces
    disposition: deviation
    reason: Each chat has a local folder behind a sandbox. There are no remote or git workspaces.
    packages: [agentcore/sandbox]
    paths:
      - openhands-sdk/openhands/sdk/workspace
      - openhands-sdk/openhands/sdk/git
      - openhands-workspace
  - name: plugins
    disposition: deferred
    reason: Skills, hooks and MCP servers are added one by one.
    until: Bundles of them are commonly published only as plugins.
    paths:
      - openhands-sdk/openhands/sdk/plugin
      - openhands-sdk/openhands/sdk/marketplace
      - openhands-sdk/openhands/sdk/extensions
  - name: telemetry
    disposition: excluded
    reason: paws sends no telemetry, and its log holds no message text.
    paths:
      - openhands-sdk/openhands/sdk/observability
      - openhands-sdk/openhands/sdk/logger
      - openhands-agent-server/openhands/agent_server/telemetry
      - openhands-agent-server/openhands/agent_server/telemetry_types.py
  - name: agent server
    disposition: deviation
    reason: "A subset is served: see routes."
    packages: [cmd/paws/server]
    paths:
      - openhands-agent-server
  - name: Python plumbing
    disposition: excluded
    reason: It has no behaviour that a user sees.
    paths:
      - openhands-sdk/openhands/sdk/AGENTS.md
      - openhands-sdk/openhands/sdk/__init__.py
      - openhands-sdk/openhands/sdk/banner.py
      - openhands-sdk/openhands/sdk/py.typed
      - openhands-sdk/openhands/sdk/testing
      - openhands-sdk/openhands/sdk/utils
      - openhands-tools/openhands/tools/AGENTS.md
      - openhands-tools/openhands/tools/__init__.py
      - openhands-tools/openhands/tools/py.typed
      - openhands-tools/openhands/tools/utils
      - openhands-sdk/pyproject.toml
      - openhands-tools/pyproject.toml
  - name: project files
    disposition: excluded
    reason: They are the SDK's own build, tests and docs.
    paths:
      - .agents
      - .dockerignore
      - .github
      - .gitignore
      - .openhands
      - .pre-commit-config.yaml
      - .python-version
      - AGENTS.md
      - CONTRIBUTING.md
      - DEVELOPMENT.md
      - LICENSE
      - MAINTAINERS
      - MANIFEST.in
      - Makefile
      - README.md
      - examples
      - pyproject.toml
      - scripts
      - tests
      - uv.lock

# A socket's method is GET.
routes:
  - disposition: ported
    reason: The same requests and replies.
    routes:
      - GET /api/conversations/{conversation_id}/events/count
      - GET /api/conversations/{conversation_id}/events/search
      - GET /api/conversations/{conversation_id}/events/{event_id}
      - POST /api/conversations/{conversation_id}/interrupt
      - POST /api/conversations/{conversation_id}/pause
      - POST /api/llm/subscription/openai/device/poll
      - POST /api/llm/subscription/openai/device/start
  - disposition: deviation
    reason: The config chooses tools, keys and folders. A caller picks only among its profiles, and hooks, secrets and a budget in the request are refused.
    routes:
      - POST /api/conversations
  - disposition: deviation
    reason: Usage is grouped by model, and a figure that some call lacks is left out and not given as 0. A loop ends as error, not as stuck.
    routes:
      - GET /api/conversations/{conversation_id}
  - disposition: deviation
    reason: An event_id makes a repeat harmless. Only the role user is taken, and pictures only as data URLs.
    routes:
      - POST /api/conversations/{conversation_id}/events
  - disposition: deviation
    reason: A run never confirms an action; it is refused while one waits.
    routes:
      - POST /api/conversations/{conversation_id}/run
  - disposition: deviation
    reason: Each action of a batch is confirmed by itself, and an unanswered question expires.
    routes:
      - POST /api/conversations/{conversation_id}/events/respond_to_confirmation
  - disposition: deviation
    reason: A conversation's policy cannot be weaker than the config's.
    routes:
      - POST /api/conversations/{conversation_id}/confirmation_policy
  - disposition: deviation
    reason: It is empty once the user has spoken again, so that an old answer cannot pass for a new one.
    routes:
      - GET /api/conversations/{conversation_id}/agent_final_response
  - disposition: deviation
    reason: The whole state is sent with each change, which the pinned client needs. The key is never taken from the URL.
    routes:
      - GET /sockets/events/{conversation_id}
  - disposition: deviation
    reason: They concern only a login that was made through the API, never a person's. The models are those that the service lists.
    routes:
      - POST /api/llm/subscription/openai/logout
      - GET /api/llm/subscription/openai/models
      - GET /api/llm/subscription/openai/status
  - disposition: deviation
    reason: It needs the key, like the rest of the API.
    routes:
      - GET /server_info
  - disposition: deferred
    reason: A caller knows its own ids, and the command paws conversations lists, forks and exports.
    until: A front end that manages many conversations is to run on paws.
    routes:
      - GET /api/conversations
      - GET /api/conversations/count
      - GET /api/conversations/search
      - DELETE /api/conversations/{conversation_id}
      - PATCH /api/conversations/{conversation_id}
      - GET /api/conversations/{conversation_id}/events
      - POST /api/conversations/{conversation_id}/fork
      - POST /api/conversations/{conversation_id}/navigate
      - GET /api/file/download-trajectory/{conversation_id}
  - disposition: deferred
    reason: paws condenses by itself, and a profile is chosen when the conversation is made.
    until: A client needs to steer these in the middle of a conversation.
    routes:
      - POST /api/conversations/{conversation_id}/ask_agent
      - POST /api/conversations/{conversation_id}/condense
      - POST /api/conversations/{conversation_id}/switch_profile
  - disposition: deferred
    reason: paws has no loop that judges its own answers.
    until: The goal loop is built into the agent.
    routes:
      - POST /api/conversations/{conversation_id}/goal
      - POST /api/conversations/{conversation_id}/goal/resume
      - POST /api/conversations/{conversation_id}/goal/stop
  - disposition: deferred
    reason: A caller on the same host, as the user that runs paws, can read the conversation's folder.
    until: Callers on other hosts need the files; they would be confined to that folder.
    routes:
      - GET /api/conversations/{conversation_id}/workspace
      - GET /api/conversations/{conversation_id}/workspace/{file_path:path}
      - GET /api/file/archive
      - POST /api/file/create_directory
      - GET /api/file/download
      - POST /api/file/upload
  - disposition: deferred
    reason: No client of the pinned API needs them.
    until: Someone wants to use paws as a model in another program.
    routes:
      - POST /v1/chat/completions
      - GET /v1/models
  - disposition: excluded
    reason: paws has its own health routes, and its own page at the root.
    routes:
      - GET /
      - GET /alive
      - GET /health
      - GET /ready
  - disposition: excluded
    reason: They would run commands or read host paths outside any turn, and so outside its sandbox, approvals and ledger.
    routes:
      - DELETE /api/bash/bash_events
      - GET /api/bash/bash_events/
      - GET /api/bash/bash_events/search
      - GET /api/bash/bash_events/{event_id}
      - POST /api/bash/execute_bash_command
      - POST /api/bash/start_bash_command
      - GET /api/file/home
      - GET /api/file/search_subdirs
      - GET /api/git/changes
      - GET /api/git/commits
      - GET /api/git/commits/{sha}/changes
      - GET /api/git/diff
      - DELETE /api/workspaces
      - GET /api/workspaces
      - POST /api/workspaces
      - DELETE /api/workspaces/parents
      - POST /api/workspaces/parents
      - GET /sockets/bash-events
  - disposition: excluded
    reason: A caller's keys are never stored, and only the config names models and secrets.
    routes:
      - GET /api/agent-profiles
      - DELETE /api/agent-profiles/{name}
      - GET /api/agent-profiles/{name}
      - POST /api/agent-profiles/{name}
      - POST /api/agent-profiles/{name}/materialize
      - POST /api/agent-profiles/{name}/rename
      - POST /api/agent-profiles/{profile_id}/activate
      - PUT /api/conversations/{conversation_id}/credential-bindings/{secret_name}
      - POST /api/conversations/{conversation_id}/secrets
      - POST /api/conversations/{conversation_id}/switch_llm
      - GET /api/llm/models
      - GET /api/llm/models/verified
      - GET /api/llm/provider-connections
      - POST /api/llm/provider-connections
      - DELETE /api/llm/provider-connections/{connection_id}
      - PATCH /api/llm/provider-connections/{connection_id}
      - GET /api/llm/providers
      - GET /api/profiles
      - DELETE /api/profiles/{name}
      - GET /api/profiles/{name}
      - POST /api/profiles/{name}
      - POST /api/profiles/{name}/activate
      - POST /api/profiles/{name}/rename
      - POST /api/profiles/{name}/validate
      - GET /api/settings/secrets
      - PUT /api/settings/secrets
      - DELETE /api/settings/secrets/{name}
      - GET /api/settings/secrets/{name}
  - disposition: excluded
    reason: Only the owner installs or configures anything, in the config file and the data folder.
    routes:
      - POST /api/conversations/{conversation_id}/load_plugin
      - POST /api/conversations/{conversation_id}/security_analyzer
      - POST /api/hooks
      - GET /api/init
      - POST /api/init
      - POST /api/mcp/oauth/callback/{job_id}
      - POST /api/mcp/oauth/start
      - GET /api/mcp/oauth/status/{job_id}
      - POST /api/mcp/test
      - POST /api/plugins
      - POST /api/plugins/install
      - GET /api/plugins/installed
      - DELETE /api/plugins/installed/{plugin_name}
      - GET /api/plugins/installed/{plugin_name}
      - PATCH /api/plugins/installed/{plugin_name}
      - POST /api/plugins/installed/{plugin_name}/refresh
      - GET /api/plugins/marketplace
      - GET /api/settings
      - PATCH /api/settings
      - GET /api/settings/agent-schema
      - GET /api/settings/conversation-schema
      - DELETE /api/settings/mcp/{settings_key}
      - PATCH /api/settings/mcp/{settings_key}
      - POST /api/settings/mcp/{settings_key}
      - POST /api/skills
      - POST /api/skills/install
      - GET /api/skills/installed
      - DELETE /api/skills/installed/{skill_name}
      - GET /api/skills/installed/{skill_name}
      - PATCH /api/skills/installed/{skill_name}
      - POST /api/skills/installed/{skill_name}/refresh
      - GET /api/skills/marketplace
      - POST /api/skills/sync
      - POST /api/sub-agents
      - GET /api/tools/
  - disposition: excluded
    reason: They serve an editor, a desktop, foreign agents and hosted sandboxes, which paws does not have.
    routes:
      - DELETE /api/auth/workspace-session
      - POST /api/auth/workspace-session
      - POST /api/conversations/prepare-for-sandbox-pause
      - POST /api/conversations/{conversation_id}/switch_acp_model
      - GET /api/desktop/url
      - GET /api/vscode/status
      - GET /api/vscode/url
