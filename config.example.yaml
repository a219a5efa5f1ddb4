# An example config for paws. docs/configuration.md describes every key, and "paws setup"
# writes a config for you. Remove the # before a setting to use it.
# ${NAME} reads the environment, or a file named .env beside this one.

data_dir: ~/.local/share/paws # the database, workspaces and credentials
timezone: Europe/Berlin       # where days begin; the machine's zone if left out
concurrency: 64               # turns at once

# Owners may do everything. Whoever runs "paws chat" is an owner too.
owners: ["slack:U012AB3CD"]

profiles:
  default:
    provider: openai-compatible
    base_url: http://127.0.0.1:8080/v1
    model: some-model
    api_key: ${MODEL_KEY}
    context_window: 128000
    max_output: 8192
    # US dollars for a million tokens. Without them, a vendor's list prices apply.
    price: {input: 2.00, cache_read: 0.20, cache_write: 2.50, output: 10.00}
  echo:
    provider: echo # repeats each message, to try a bridge for free
#  claude: {provider: anthropic, model: claude-haiku-4-5, fallback: default}
#  plan: {provider: chatgpt, model: gpt-5.5} # after "paws login chatgpt"
#  ears: {provider: openai, model: gpt-4o-mini-transcribe}

#roles: {transcription: ears, vision: claude}

bridges:
  slack:
    bot_token: ${SLACK_BOT_TOKEN} # xoxb-...
    app_token: ${SLACK_APP_TOKEN} # xapp-...
    allow: [U045EF6GH]            # members; anyone who is not listed gets no answer
#  discord: {token: "${DISCORD_TOKEN}", allow: ["1234"], allow_roles: ["5678"]}
#  whatsapp: {allow: ["+49 151 12345678"]} # then "paws login whatsapp"

#chats:
#  "slack:C012AB3CD": {open: true, instructions: Answer questions about the build.}

#budgets:
#  - {per: person, period: day, usd: 2.00}
#  - {per: all, period: month, usd: 100}

#agent: {confirm: risky, approval_minutes: 15}

#sandbox:
#  terminal: {accounts: ["slack:U045EF6GH"]} # members who may run commands

#web:
#  search: {provider: searxng, url: "http://127.0.0.1:8888"}

#mcp:
#  notes: {command: some-server, args: [--stdio]}

# The dashboard and the HTTP API. Without this section no port is opened.
#http: {listen: "127.0.0.1:8790", api_key: "${PAWS_API_KEY}"}

log:
  level: info  # debug, info, warn or error
  format: text # or json
