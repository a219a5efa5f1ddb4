# An example config for paws. docs/configuration.md describes every key.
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
    # US dollars for a million tokens. Without prices, cost is reported as unknown.
    price: {input: 2.00, cache_read: 0.20, cache_write: 2.50, output: 10.00}
  echo:
    provider: echo # repeats each message, to try a bridge for free

bridges:
  slack:
    bot_token: ${SLACK_BOT_TOKEN} # xoxb-...
    app_token: ${SLACK_APP_TOKEN} # xapp-...
    allow: [U045EF6GH]            # members; anyone who is not listed gets no answer

log:
  level: info  # debug, info, warn or error
  format: text # or json
