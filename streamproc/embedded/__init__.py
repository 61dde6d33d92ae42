"""The engine with no broker: `Processor`, and the replay of logs into a folder."""
