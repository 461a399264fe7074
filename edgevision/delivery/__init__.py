"""From a message to the broker: topics, the link, the outbox, and replay."""
