display_information:
  name: paws
features:
  bot_user:
    display_name: paws
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /paws
      description: Give paws a command or a message
      usage_hint: help, usage, status, or anything to ask
      should_escape: true
oauth_config:
  scopes:
    bot: [chat:write, users:read, im:write, im:history, im:read, mpim:history, mpim:read,
          channels:history, channels:read, groups:history, groups:read,
          files:read, files:write, reactions:write, commands]
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events: [message.channels, message.groups, message.im, message.mpim]
